#include "actors/engine/plan/policy_entry.hpp"

#include <algorithm>

#include "actors/engine/plan/job_graph_parts.hpp"
#include "storage/base/codec.hpp"

namespace meander {

policy_entry read_policy(options entry, const catalog& types, const std::vector<std::string>& components,
                         const std::string& folder) {
  constexpr std::size_t max_entry_bytes = 8192;
  entry.belonging_to("a policy");
  if (entry.type() != options::kind::map) entry.fail("it is a map, as in {type: autoscale}");
  if (encode(entry).size() > max_entry_bytes) entry.fail("its options take more than 8 KiB");
  const std::string type_name = entry["type"].text();
  const policy_type* type = types.find_policy(type_name);
  if (type == nullptr)
    entry["type"].fail("unknown policy type '" + type_name + "'; " +
                       suggest(type_name, types.policy_names()));

  policy_entry read{.name = entry["name"] ? entry["name"].text() : type_name};
  graph_parts::check_name(entry["name"], read.name, /*may_hold_dots=*/true);
  entry.belonging_to("policy '" + read.name + "'");
  std::vector<std::string> allowed{"type", "name", "advise", "component", "timeout"};
  for (const option_help& option : type->options) allowed.push_back(option.name);
  entry.allow_only(allowed);

  if (const options advise = entry["advise"]) read.advises = advise.boolean();
  if (const options timeout = entry["timeout"]) {
    read.timeout = timeout.duration();
    if (read.timeout.count() == 0) timeout.fail("must be at least 1ms");
  }
  for (const options& component : entry["component"].items()) {
    const std::string& name = read.components.emplace_back(component.text());
    if (std::ranges::count(components, name) == 0)
      component.fail("the job has no component '" + name + "'; " + suggest(name, components));
  }
  read.make = type->configure({.name = read.name, .options = entry, .folder = folder});
  return read;
}

std::map<std::string, options> read_policies(const job_description& description, const job_graph& graph,
                                             const catalog& types) {
  std::vector<std::string> components;
  components.reserve(graph.components.size());
  for (const graph_component& each : graph.components) components.push_back(each.name);
  std::map<std::string, options> entries;
  for (options& entry : description.root["policies"].items()) {
    const std::string name = read_policy(entry, types, components, description.folder).name;
    entry.belonging_to("policy '" + name + "'");
    if (!entries.emplace(name, entry).second) entry.fail("there are two of that name; give one a `name`");
    if (entries.size() > policy_entry::most_per_job)
      entry.fail("a job has at most " + std::to_string(policy_entry::most_per_job) + " policies");
  }
  return entries;
}

}  // namespace meander
