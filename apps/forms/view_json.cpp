#include "apps/forms/view_json.hpp"

#include <cmath>

#include <meander/cluster_facts.hpp>

#include "apps/forms/json_parts.hpp"

namespace meander {
namespace view_forms {
namespace {

using json_parts::json;

// The names of what each serialize() lists, in its order. One list then serves both directions.
template <class T>
constexpr std::string_view members{};
template <>
constexpr std::string_view members<task_reading> =
    "at seconds records_in records_out bytes_out busy cpu blocked backlog state_bytes latency_p50_ms "
    "latency_p99_ms";
template <>
constexpr std::string_view members<node_reading> =
    "at seconds own_load foreign_load memory_bytes free_memory_bytes disk_bytes free_disk_bytes";
template <>
constexpr std::string_view members<link_reading> = "at seconds bytes round_trip_ms bandwidth";
template <>
constexpr std::string_view members<job_reading> =
    "at seconds records_in records_out latency_p50_ms latency_p99_ms step stable_step state_bytes restarts "
    "down_nodes";
template <>
constexpr std::string_view members<node_facts> =
    "name up draining labels cores broker neighbors subscriptions history";
template <>
constexpr std::string_view members<link_facts> = "from to history";
template <>
constexpr std::string_view members<hot_key> = "key share";
template <>
constexpr std::string_view members<task_facts> = "index node history hot_keys";
template <>
constexpr std::string_view members<operation_facts> =
    "name data_parallel tasks requires emit_seconds work_seconds collect_seconds parts";
template <>
constexpr std::string_view members<component_facts> =
    "name type structure inputs sink pinned scalable copies rate fit_nodes tasks head operations operation";
template <>
constexpr std::string_view members<job_facts> =
    "name components adapting adapted_at adaptation_seconds stable_at bottleneck history";
template <>
constexpr std::string_view members<cluster_facts> = "now nodes links jobs";

template <class T>
concept list = std::is_same_v<T, std::vector<typename T::value_type>>;

/// Calls `visit(name, member)` for each member.
template <class T>
void for_each_member(T& whole, const auto& visit) {
  std::string_view rest = members<T>;
  const auto next_name = [&] {
    const std::string_view name = rest.substr(0, rest.find(' '));
    invariant(!name.empty(), "every member has a name");
    rest.remove_prefix(std::min(rest.size(), name.size() + 1));
    return std::string(name);
  };
  const auto archive = [&](auto&... parts) { (visit(next_name(), parts), ...); };
  whole.serialize(archive);
}

template <class T>
json write(T& content) {
  json form;
  if constexpr (!members<T>.empty()) {
    for_each_member(content, [&](const std::string& name, auto& member) { form[name] = write(member); });
  } else if constexpr (requires { content.readings; }) {
    form = write(content.readings);
  } else if constexpr (list<T>) {
    form = json::array();
    for (auto& item : content) form.push_back(write(item));
  } else if constexpr (std::is_same_v<T, std::optional<task_facts>>) {
    if (content) form = write(*content);
  } else if constexpr (std::is_same_v<T, structure>) {
    form = json_parts::name_among(content, json_parts::structure_names);
  } else if constexpr (std::is_same_v<T, double>) {
    // More digits than this are noise, and would double the text.
    form = std::round(content * 1e6) / 1e6;
  } else {
    form = content;
  }
  return form;
}

template <class T>
void read(const json& from, T& content) {
  if constexpr (!members<T>.empty()) {
    for_each_member(content, [&](const std::string& name, auto& member) { read(from.at(name), member); });
  } else if constexpr (requires { content.readings; }) {
    read(from, content.readings);
  } else if constexpr (list<T>) {
    for (const json& item : from) read(item, content.emplace_back());
  } else if constexpr (std::is_same_v<T, std::optional<task_facts>>) {
    if (!from.is_null()) read(from, content.emplace());
  } else if constexpr (std::is_same_v<T, structure>) {
    content = static_cast<structure>(
        json_parts::index_of(from.get<std::string>(), json_parts::structure_names, "structure"));
  } else {
    from.get_to(content);
  }
}

}  // namespace
}  // namespace view_forms

std::string json_text(const cluster_facts& facts) {
  // One field list serves both directions, so it cannot be const.
  return json_parts::line_of(view_forms::write(const_cast<cluster_facts&>(facts)));
}

result<std::shared_ptr<const cluster_facts>> read_cluster_facts(std::string_view text) {
  using shared_facts = std::shared_ptr<const cluster_facts>;
  return json_parts::read_json<shared_facts>(text, [](const json_parts::json& from) -> shared_facts {
    auto facts = std::make_shared<cluster_facts>();
    view_forms::read(from, *facts);
    return facts;
  });
}

std::string policy_entry_json(const options& entry) {
  return json_parts::line_of(json_parts::plain_form(entry));
}

result<options> read_policy_entry(std::string_view text) {
  return json_parts::read_json<options>(text, [](const json_parts::json& from) {
    if (!from.is_object()) throw job_error("a policy is an object with its 'type' and its options");
    return json_parts::plain_options(from);
  });
}

}  // namespace meander
