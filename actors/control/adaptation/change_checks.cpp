#include "actors/control/adaptation/change_checks.hpp"

#include <fmt/core.h>

#include <meander/error.hpp>

#include "actors/control/placement.hpp"

namespace meander {

void check_new_total(const std::string& component, const change& wanted, std::size_t now) {
  const bool splits = wanted.what == change::kind::split;
  if (wanted.tasks == 0) throw job_error(fmt::format("'{}' needs at least one task", component));
  if (splits == (wanted.tasks > now)) return;
  throw job_error(fmt::format("'{}' has {} task{}, so going to {} is a {}", component, now,
                              now == 1 ? "" : "s", wanted.tasks, splits ? "merge" : "split"));
}

void check_task_number(const std::string& component, const change& wanted, std::size_t tasks) {
  if (!wanted.task || *wanted.task < tasks) return;
  throw job_error(fmt::format("'{}' has no {}; its tasks count from 0 to {}", component,
                              wanted.task == change::head ? "head" : fmt::format("task {}", *wanted.task),
                              tasks - 1));
}

node_id find_node(const cluster_state& cluster, const std::string& name) {
  std::vector<std::string> names;
  for (const auto& [id, node] : cluster.nodes) {
    if (node.info.name == name) return id;
    names.push_back(node.info.name);
  }
  throw job_error(fmt::format("there is no node '{}'; {}", name, suggest(name, names)));
}

void check_move(const job_record& job, const component_plan& component, node_id target,
                const cluster_state& cluster) {
  if (component.pinned) {
    throw job_error(fmt::format(
        "'{}' cannot leave node '{}', since it uses files that only that node has; if every node has them, "
        "say `shared: true`",
        component.name, component.homes.front()));
  }
  if (target == 0) return;
  const node_view& node = cluster.nodes.at(target);
  std::string problem = unfitness(job, component, node.info);
  if (node.draining) problem = "is draining";
  if (!cluster.is_up(target)) problem = "is down";
  if (!problem.empty())
    throw job_error(
        fmt::format("'{}' cannot move to node '{}', which {}", component.name, node.info.name, problem));
}

}  // namespace meander
