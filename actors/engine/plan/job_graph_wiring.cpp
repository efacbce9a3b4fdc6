// Resolves the names of types and inputs, and puts the components in order.

#include <algorithm>
#include <set>
#include <utility>

#include "actors/engine/plan/job_graph_parts.hpp"

namespace meander::graph_parts {
namespace {

constexpr std::size_t longest_name = 64;

void check_option_names(const options& entry, const component_type& type) {
  std::vector<std::string> allowed;
  const auto allows = [&](const std::string& name) { return std::ranges::count(allowed, name) > 0; };
  for (const option_help& own : type.options) allowed.push_back(own.name);
  if (entry["rate"] && entry["input"] && !allows("rate")) entry["rate"].fail("only a source has a rate");
  for (const char* common : {"type", "input", "tasks", "node", "requires", "on_error", "on_late", "rate",
                             "max_ahead", "repeatable", "ordered", "operation", "operations"}) {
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

/// Per component: those that read it.
using consumer_lists = std::vector<std::vector<std::size_t>>;

/// Marks `starts`, and whatever their records reach without passing through a component in `barred`.
std::vector<bool> reached_from(std::vector<std::size_t> starts, const consumer_lists& consumers,
                               const std::vector<bool>& barred) {
  std::vector<bool> reached(consumers.size());
  while (!starts.empty()) {
    const std::size_t at = starts.back();
    starts.pop_back();
    if (reached[at] || barred[at]) continue;
    reached[at] = true;
    starts.insert(starts.end(), consumers[at].begin(), consumers[at].end());
  }
  return reached;
}

void check_sources_reach_all(const std::vector<declaration>& all, const consumer_lists& consumers) {
  std::vector<std::size_t> sources;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].inputs.empty()) sources.push_back(i);
  }
  const std::vector<bool> reached = reached_from(sources, consumers, std::vector<bool>(all.size()));
  auto at = static_cast<std::size_t>(std::find(reached.begin(), reached.end(), false) - reached.begin());
  if (at == all.size()) return;

  // It has inputs, and none of them is reached either, so a walk upstream must come round.
  std::vector<std::size_t> walk;
  for (; std::ranges::count(walk, at) == 0; at = all[at].inputs.front()) walk.push_back(at);
  std::string cause = "the components form a cycle: " + all[at].name;
  for (; walk.back() != at; walk.pop_back()) cause += " -> " + all[walk.back()].name;
  cause +=
      " -> " + all[at].name + (sources.empty() ? "; the job has no source" : "; no source leads into it");
  all[at].entry["input"].fail(cause);
}

/// The first waiting component that has a placed input, and waits only for its own output to come round.
/// When none is ready there is one, since sources reach the cycle that lies furthest upstream.
std::size_t entrance_of_cycle(const std::vector<declaration>& all, const consumer_lists& consumers,
                              const std::vector<bool>& placed) {
  const auto is_entrance = [&](std::size_t index) {
    const std::vector<std::uint16_t>& inputs = all[index].inputs;
    if (placed[index] || std::ranges::none_of(inputs, [&](std::size_t in) { return placed[in]; }))
      return false;
    const std::vector<bool> downstream = reached_from({index}, consumers, placed);
    return std::ranges::all_of(inputs, [&](std::size_t in) { return placed[in] || downstream[in]; });
  };
  std::size_t index = 0;
  while (!is_entrance(index)) ++index;
  return index;
}

std::vector<declaration> in_order_of_flow(std::vector<declaration> all) {
  std::vector<std::size_t> waits_for(all.size());
  consumer_lists consumers(all.size());
  // Sources sort first, then the order written.
  std::set<std::pair<bool, std::size_t>> ready;
  for (std::size_t i = 0; i < all.size(); ++i) {
    waits_for[i] = all[i].inputs.size();
    for (const std::uint16_t input : all[i].inputs) consumers[input].push_back(i);
    if (waits_for[i] == 0) ready.emplace(false, i);
  }
  check_sources_reach_all(all, consumers);

  std::vector<bool> placed(all.size());
  std::vector<std::uint16_t> position(all.size());
  for (std::size_t count = 0; count < all.size(); ++count) {
    const std::size_t next = ready.empty() ? entrance_of_cycle(all, consumers, placed)
                                           : ready.extract(ready.begin()).value().second;
    placed[next] = true;
    position[next] = static_cast<std::uint16_t>(count);
    for (const std::size_t consumer : consumers[next]) {
      if (!placed[consumer] && --waits_for[consumer] == 0) ready.emplace(true, consumer);
    }
  }

  std::vector<declaration> sorted(all.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (std::uint16_t& input : all[i].inputs) input = position[input];
    sorted[position[i]] = std::move(all[i]);
  }
  return sorted;
}

std::optional<cycle_origins> trace_cycle(const std::vector<declaration>& all, std::size_t closer) {
  std::vector<std::uint16_t> open = all[closer].inputs;
  std::erase_if(open, [&](std::uint16_t input) { return input < closer; });
  if (open.empty()) return std::nullopt;
  cycle_origins found;
  for (std::vector<bool> is_seen(all.size()); !open.empty();) {
    const std::uint16_t at = open.back();
    open.pop_back();
    if (is_seen[at]) continue;
    is_seen[at] = true;
    if (at < closer) {
      found.inputs.push_back(at);
      continue;
    }
    if (all[at].type->name != "map" && all[at].type->name != "filter") return std::nullopt;
    for (const options& field : all[at].entry["fields"].entries()) found.computed.push_back(field.name());
    open.insert(open.end(), all[at].inputs.begin(), all[at].inputs.end());
  }
  return found;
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
  all = in_order_of_flow(std::move(all));
  for (std::size_t index = 0; index < all.size(); ++index) all[index].cycle = trace_cycle(all, index);
  return all;
}

}  // namespace meander::graph_parts
