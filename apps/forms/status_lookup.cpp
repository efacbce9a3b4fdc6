#include "apps/forms/status_lookup.hpp"

#include <algorithm>
#include <vector>

#include <meander/options.hpp>

#include "actors/runtime/faults/fault.hpp"

namespace meander {

result<job_status> find_job(const cluster_status& cluster, const std::string& name) {
  if (const job_status* found = cluster.job(name)) return *found;
  std::vector<std::string> names;
  for (const job_status& each : cluster.jobs) names.push_back(each.name);
  return failure{failure::kind::missing,
                 "there is no job '" + name + "'" + (names.empty() ? "" : "; " + suggest(name, names))};
}

const adaptation_entry* find_adaptation(const job_status& job, std::uint64_t aid) {
  const auto found = std::ranges::find(job.history, aid, &adaptation_entry::aid);
  return found == job.history.end() ? nullptr : &*found;
}

const node_status* find_member(const cluster_status& cluster, const std::string& node) {
  const auto found = std::ranges::find(cluster.nodes, node, &node_status::name);
  return found == cluster.nodes.end() ? nullptr : &*found;
}

std::optional<std::string> node_of_task(const job_status& job, std::string_view role) {
  const auto task = task_role::parse(role);
  if (!task) return std::nullopt;
  const auto component = std::ranges::find(job.components, task->component, &component_status::name);
  if (component == job.components.end() || task->index >= component->tasks.size()) return std::nullopt;
  const std::string& node = component->tasks[task->index].node;
  return node.empty() ? std::nullopt : std::optional(node);
}

}  // namespace meander
