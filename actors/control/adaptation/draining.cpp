#include "actors/control/adaptation/draining.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/control/adaptation/adaptation_queue.hpp"
#include "actors/control/adaptation/change_text.hpp"
#include "actors/control/adaptation/worker_placement.hpp"
#include "actors/control/placement.hpp"

namespace meander {
namespace {

std::string drain_of(const node_view& node) {
  return "the drain of " + node.info.name;
}

/// Why the task must stay on its draining node. Empty if it can go.
std::string why_stuck(const job_record& job, const component_plan& component, const task_plan& task,
                      const cluster_state& cluster) {
  if (component.pinned) return "it uses files that only this node has";
  node_set avoided;
  for (const task_plan& copy : component.tasks) {
    if (copy.share == task.share && !copy.standby) avoided.insert(copy.node);
  }
  if (const auto elsewhere = choose_free_node(job, component, cluster, {}, avoided); !elsewhere)
    return elsewhere.error().message;
  if (choose_replica_nodes(0, {}, job.replicas, cluster).size() < job.replicas)
    return "there are fewer nodes than the job has replicas";
  const node_view& node = cluster.nodes.at(task.node);
  const std::string move = fmt::format("migrate {}/", component.name);
  for (const adaptation_entry& entry : job.history) {
    const bool was_refused = entry.state == adaptation_entry::outcome::refused &&
                             entry.who == drain_of(node) && entry.asked_at >= node.draining_since &&
                             entry.what.starts_with(move);
    if (was_refused) return entry.detail;
  }
  return {};
}

/// Calls `visit(number, task, demands)` for each task and worker of the component. A change knows it by that
/// number, and `demands` says what its node must be fit for.
void for_each_movable(const component_plan& component, const auto& visit) {
  for (std::size_t index = 0; index < component.tasks.size(); ++index)
    visit(component.workers.empty() ? static_cast<std::uint16_t>(index) : change::head,
          component.tasks[index], component);
  for (std::size_t index = 0; index < component.workers.size(); ++index) {
    component_plan demands = demands_of(component, component.workers[index].operation);
    demands.tasks.clear();
    visit(static_cast<std::uint16_t>(index), component.workers[index], demands);
  }
}

}  // namespace

bool queue_drain(job_record& job, const cluster_state& cluster, std::int64_t wall_ms) {
  if (job.adapting || !job.queue.empty() || !job.started() || job.phase != job_phase::running) return false;
  if (std::ranges::none_of(cluster.nodes, [](const auto& node) { return node.second.draining; }))
    return false;
  // A move would be aborted at once, and asked for again until the last task had ended.
  if (cluster.end_of(job)) return false;
  // One component at a time, so that one that refuses does not keep the others.
  for (const component_plan& component : job.components) {
    adaptation_request request{.why = "its node is draining"};
    for_each_movable(component, [&](std::uint16_t number, const task_plan& task,
                                    const component_plan& demands) {
      if (!cluster.is_up(task.node) || !cluster.is_draining(task.node) ||
          !why_stuck(job, demands, task, cluster).empty())
        return;
      if (request.changes.empty()) request.who = drain_of(cluster.nodes.at(task.node));
      if (request.who != drain_of(cluster.nodes.at(task.node))) return;
      request.changes.push_back({.what = change::kind::migrate, .component = component.name, .task = number});
    });
    if (!request.changes.empty()) return static_cast<bool>(queue_adaptation(job, request, wall_ms));
  }
  return false;
}

void describe_drain(const job_record& job, node_id node, const cluster_state& cluster, node_status& status) {
  bool keeps_copies = false;
  for (const auto& [name, saved] : job.saved) {
    for (const checkpoint_ref& part : saved.parts) keeps_copies = keeps_copies || part.holders.contains(node);
  }
  bool has_stuck_task = false;
  const auto describe = [&](std::uint16_t number, const task_plan& task, const component_plan& demands) {
    if (!job.active()) return;
    keeps_copies = keeps_copies || task.replica_nodes.contains(node) || task.log.holders.contains(node);
    if (task.node != node) return;
    const std::string what = fmt::format("{}/{}/{}", job.name, demands.name, task_name(number));
    const std::string why = why_stuck(job, demands, task, cluster);
    has_stuck_task = has_stuck_task || (!why.empty() && !task.replica_nodes.empty());
    if (why.empty()) status.remaining.push_back(what);
    if (!why.empty()) status.stuck.push_back(what + ": " + why);
  };
  for (const component_plan& component : job.components) for_each_movable(component, describe);
  // A task that stays keeps its own checkpoints here.
  if (!keeps_copies || has_stuck_task) return;
  const auto others = std::ranges::count_if(
      cluster.nodes, [&](const auto& each) { return cluster.is_up(each.first) && !each.second.draining; });
  const std::string what = fmt::format("copies of the state of {}", job.name);
  if (others >= job.replicas) return status.remaining.push_back(what);
  status.stuck.push_back(fmt::format("{}: it needs {} other nodes for its replicas", what, job.replicas));
}

}  // namespace meander
