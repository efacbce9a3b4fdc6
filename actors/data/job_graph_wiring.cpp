// Resolves the names of types and inputs, and puts the components in order.

#include <algorithm>
#include <set>
#include <utility>

#include "actors/data/job_graph_parts.hpp"

namespace meander::graph_parts {
namespace {

constexpr std::size_t longest_name = 64;

void check_option_names(const options& entry, const component_type& type) {
  std::vector<std::string> allowed;
  const auto allows = [&](const std::string& name) { return std::ranges::count(allowed, name) > 0; };
  for (const option_help& own : type.options) allowed.push_back(own.name);
  if (entry["rate"] && entry["input"] && !allows("rate")) entry["rate"].fail("only a source has a rate");
  for (const char* common :
       {"type", "input", "tasks", "node", "requires", "on_error", "on_late", "rate", "repeatable"}) {
    if (!allows(common)) allowed.emplace_back(common);
  }
  entry.allow_only(allowed);
}

declaration declare(options entry, const catalog& types) {
  std::string name = entry.name();
  entry.belonging_to("component '" + name + "'");
  check_name(entry, name, /*may_hold_dots=*/false);
  if (entry.type() != options::kind::map) entry.fail("expected its options, as in {type: filter, ...}");

  options type_name = entry["type"];
  const component_type* type = types.find(type_name.text());
  if (type == nullptr) {
    type_name.belonging_to("component '" + name + "'")
        .fail("unknown type '" + type_name.text() + "'; " + suggest(type_name.text(), types.names()));
  }
  check_option_names(entry, *type);
  return {.name = std::move(name), .entry = std::move(entry), .type = type};
}

void resolve_inputs(std::vector<declaration>& all) {
  for (declaration& consumer : all) {
    for (const options& input : consumer.entry["input"].items()) {
      const std::string& name = input.text();
      const auto producer = std::ranges::find(all, name, &declaration::name);
      if (producer == all.end()) {
        std::vector<std::string> others;
        for (const declaration& other : all) {
          if (&other != &consumer) others.push_back(other.name);
        }
        input.fail("unknown component '" + name + "'; " + suggest(name, others));
      }
      const auto index = static_cast<std::uint16_t>(producer - all.begin());
      if (std::ranges::count(consumer.inputs, index) > 0) input.fail("'" + name + "' is listed twice");
      consumer.inputs.push_back(index);
    }
  }
}

/// Every component that still waits has an input that waits, so a walk upstream must come round.
[[noreturn]] void refuse_cycle(const std::vector<declaration>& all,
                               const std::vector<std::size_t>& waits_for) {
  const auto waits = [&](std::size_t index) { return waits_for[index] > 0; };
  std::size_t at = 0;
  while (!waits(at)) ++at;
  std::vector<std::size_t> walk;
  while (std::ranges::count(walk, at) == 0) {
    walk.push_back(at);
    at = *std::ranges::find_if(all[at].inputs, waits);
  }
  std::string cause = "the components form a cycle: " + all[at].name;
  for (; walk.back() != at; walk.pop_back()) cause += " -> " + all[walk.back()].name;
  cause += " -> " + all[at].name;
  if (std::ranges::count(waits_for, 0) == 0) cause += "; the job has no source";
  all[at].entry["input"].fail(cause);
}

std::vector<declaration> in_order_of_flow(std::vector<declaration> all) {
  std::vector<std::size_t> waits_for(all.size());
  std::vector<std::vector<std::size_t>> consumers(all.size());
  // Sources sort first, then the order written.
  std::set<std::pair<bool, std::size_t>> ready;
  for (std::size_t i = 0; i < all.size(); ++i) {
    waits_for[i] = all[i].inputs.size();
    for (const std::uint16_t input : all[i].inputs) consumers[input].push_back(i);
    if (waits_for[i] == 0) ready.emplace(false, i);
  }
  std::vector<std::size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value().second);
    for (const std::size_t consumer : consumers[order.back()]) {
      if (--waits_for[consumer] == 0) ready.emplace(true, consumer);
    }
  }
  if (order.size() < all.size()) refuse_cycle(all, waits_for);

  std::vector<std::uint16_t> position(all.size());
  std::vector<declaration> sorted;
  for (const std::size_t written : order) {
    position[written] = static_cast<std::uint16_t>(sorted.size());
    sorted.push_back(std::move(all[written]));
    for (std::uint16_t& input : sorted.back().inputs) input = position[input];
  }
  return sorted;
}

}  // namespace

void check_name(const options& where, const std::string& name, bool may_hold_dots) {
  const auto may_start = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  };
  const auto may_follow = [&](char c) { return may_start(c) || c == '-' || (c == '.' && may_hold_dots); };
  const bool fits = !name.empty() && name.size() <= longest_name;
  if (fits && may_start(name.front()) && std::ranges::all_of(name, may_follow)) return;
  where.fail("'" + name + "' is not a valid name: use 1 to " + std::to_string(longest_name) +
             " of A-Z, a-z, 0-9, '_' and, after the first, '-'" + (may_hold_dots ? " and '.'" : ""));
}

std::vector<declaration> read_declarations(const options& components, const catalog& types) {
  const std::vector<options>& entries = components.entries();
  if (entries.empty()) components.fail("the job has no components");
  if (entries.size() > job_graph::max_components) {
    components.fail("a job has at most " + std::to_string(job_graph::max_components) + " components, not " +
                    std::to_string(entries.size()));
  }
  std::vector<declaration> all;
  all.reserve(entries.size());
  for (const options& entry : entries) all.push_back(declare(entry, types));
  resolve_inputs(all);
  return in_order_of_flow(std::move(all));
}

}  // namespace meander::graph_parts
