#include "actors/control/controller/job_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "actors/control/adaptation/policy_admission.hpp"
#include "actors/control/adaptation/transaction.hpp"
#include "actors/control/adaptation/worker_placement.hpp"
#include "actors/control/placement.hpp"

namespace meander {
namespace {

std::size_t count_up(const node_set& nodes, const cluster_state& cluster) {
  return std::count_if(nodes.begin(), nodes.end(), [&](node_id node) { return cluster.is_up(node); });
}

std::string list_names(const node_set& nodes, const cluster_state& cluster) {
  std::string names;
  for (const node_id node : nodes) {
    const std::string name = cluster.name_of(node);
    names +=
        (names.empty() ? "" : ", ") + (name.empty() ? "a disk that has left the cluster" : "'" + name + "'");
  }
  return names;
}

node_set nodes_used(const job_record& job) {
  node_set used;
  for_each_task(job, [&](const task_id&, const component_plan&, const task_plan& task) {
    used.insert(task.replica_nodes.begin(), task.replica_nodes.end());
  });
  for_each_worker(job, [&](const task_id&, const component_plan&, const worker_plan& worker) {
    used.insert(worker.node);
  });
  return used;
}

/// Returns the first reason that `find` gives for any task.
std::string first_for_tasks(const job_record& job, const auto& find) {
  std::string reason;
  for_each_task(job, [&](const task_id& id, const component_plan& component, const task_plan& task) {
    if (reason.empty()) reason = find(id, component, task);
  });
  return reason;
}

std::string fault_of(const job_record& job, const cluster_state& cluster) {
  for (const node_id id : nodes_used(job)) {
    if (!cluster.is_up(id)) continue;
    const node_view& node = cluster.nodes.at(id);
    if (node.report != nullptr && !node.report->disk_trouble.empty()) {
      return fmt::format("node '{}' cannot use its disk: {}", node.info.name, node.report->disk_trouble);
    }
  }
  return first_for_tasks(job, [&](const task_id& id, const component_plan&, const task_plan& task) {
    const task_report* report = cluster.report_of(id, task);
    const bool out_of_order =
        report != nullptr && report->failed && report->failed->what == failure::kind::unavailable;
    if (out_of_order) return report->failed->message;
    // What holds up the present attempt says more than what ended the last.
    const bool waits_again = !task.trouble.empty() && report != nullptr && !report->waits_for.empty();
    return waits_again ? report->waits_for : task.trouble;
  });
}

std::string lack_of_nodes(const job_record& job, const cluster_state& cluster) {
  const auto up = std::count_if(cluster.nodes.begin(), cluster.nodes.end(),
                                [&](const auto& node) { return cluster.is_up(node.first); });
  if (up < job.replicas) {
    return fmt::format("it needs {} nodes for its replicas, and {} {} up", job.replicas, up,
                       up == 1 ? "is" : "are");
  }
  return first_for_tasks(job, [&](const task_id& id, const component_plan& component, const task_plan& task) {
    if (!is_in_place(task, cluster)) {
      const auto chosen = choose_node(job, id, cluster);
      if (!chosen) return chosen.error().message;
    }
    const task_report* report = cluster.report_of(id, task);
    if (report != nullptr && report->step > job.stable) return std::string();
    const auto can_answer = [&](node_id node) { return cluster.is_up(node) && !cluster.is_sick(node); };
    if (report != nullptr && report->doubts_log && std::ranges::none_of(report->log_awaits, can_answer)) {
      return fmt::format(
          "the log of '{}' is also on {}, which {}. The nodes with the other copies have started again, "
          "and their disks may have gone back in time. Bring it back or, if its disk is gone for good, {}run "
          "`meander forget` on it",
          component.name, list_names(report->log_awaits, cluster),
          count_up(report->log_awaits, cluster) == 0 ? "is down" : "cannot use its disk",
          count_up(report->log_awaits, cluster) == 0 ? "" : "stop it and ");
    }
    // With spares, one holder alone may lack the log's last entries.
    if (task.log.spares > 0 && !task.log.holders.empty() &&
        std::cmp_less_equal(count_up(task.log.holders, cluster), task.log.spares)) {
      return fmt::format(
          "the log of '{}' needs {} of the nodes {}; run `meander forget` on one whose disk is gone for good",
          component.name, task.log.spares + 1, list_names(task.log.holders, cluster));
    }
    std::vector<node_set> needed{task.log.holders};
    if (const saved_component* saved = job.saved_for(component)) {
      for (const checkpoint_ref& part : saved->parts) needed.push_back(part.holders);
    }
    for (const node_set& holders : needed) {
      if (holders.empty() || count_up(holders, cluster) > 0) continue;
      return fmt::format("the state of '{}' is only on nodes that are down: {}", component.name,
                         list_names(holders, cluster));
    }
    return std::string();
  });
}

std::string broken_link(const job_record& job, const cluster_state& cluster) {
  const node_set used = nodes_used(job);
  const auto lacks_link = [&](node_id from, node_id to) {
    const node_report* report = cluster.is_up(from) ? cluster.nodes.at(from).report : nullptr;
    return report != nullptr && !report->links.contains(to);
  };
  for (const node_id one : used) {
    for (const node_id other : used) {
      if (one < other && lacks_link(one, other) && lacks_link(other, one)) {
        return fmt::format("nodes {} cannot reach each other", list_names({one, other}, cluster));
      }
    }
  }
  return {};
}

void explain_wait(const job_record& job, const cluster_state& cluster, const std::string& store_trouble,
                  job_status& status) {
  status.reason = fault_of(job, cluster);
  status.faulty = !status.reason.empty();
  if (status.reason.empty()) status.reason = lack_of_nodes(job, cluster);
  if (status.reason.empty()) status.reason = lack_of_workers(job, cluster);
  if (status.reason.empty()) status.reason = broken_link(job, cluster);
  if (status.reason.empty()) {
    status.reason =
        first_for_tasks(job, [&](const task_id& id, const component_plan&, const task_plan& task) {
          const task_report* report = cluster.report_of(id, task);
          const bool stalled = report == nullptr || !report->waits_for.empty() || !job.started();
          if (stalled && !store_trouble.empty()) return "the store cannot be written: " + store_trouble;
          return report == nullptr ? std::string() : report->waits_for;
        });
  }
  status.state = status.reason.empty() ? job_state::running : job_state::waiting;
}

std::vector<std::string> single_points_of_failure(const job_record& job) {
  std::vector<std::string> points;
  if (job.replicas == 1) points.emplace_back("its logs and checkpoints have one copy (replicas: 1)");
  for (const component_plan& component : job.components) {
    if (!component.pinned) continue;
    points.push_back(fmt::format("'{}' can run only on node '{}'", component.name, component.homes.front()));
  }
  return points;
}

job_state final_state(job_phase phase) {
  switch (phase) {
    case job_phase::stopped:
      return job_state::stopped;
    case job_phase::finished:
      return job_state::finished;
    case job_phase::cancelled:
      return job_state::cancelled;
    default:
      return job_state::failed;
  }
}

/// Shows the workers in place of the head.
void describe_workers(const component_plan& component, const task_report* report,
                      const cluster_state& cluster, component_status& status) {
  const task_status head = std::exchange(status.tasks, {}).front();
  status.head = head.node;
  status.operation = component.operations[component.operation].name;
  for (const graph_operation& each : component.operations) status.operations.push_back(each.name);
  for (record_counts& counts : counts_by_worker(component, head.counts, report)) {
    const worker_plan& worker = component.workers[status.tasks.size()];
    status.tasks.push_back({cluster.name_of(worker.node), worker.restarts, std::move(counts)});
  }
}

}  // namespace

job_status describe_job(const job_record& job, const cluster_state& cluster,
                        const std::string& store_trouble) {
  constexpr std::array structure_names{"source", "stateless", "keyed", "sequential"};
  job_status status{.name = job.name,
                    .state = final_state(job.phase),
                    .reason = job.reason,
                    .started = job.started(),
                    .replicas = job.replicas,
                    .copies = job.saved.empty() ? std::uint16_t{0} : std::uint16_t{UINT16_MAX},
                    .step = job.stable,
                    .stable_step = job.stable,
                    .run = {job.incarnation, job.generation}};
  if (job.active()) explain_wait(job, cluster, store_trouble, status);
  if (job.keeps_state()) status.single_points_of_failure = single_points_of_failure(job);
  for (const auto& [name, saved] : job.saved) {
    for (const checkpoint_ref& part : saved.parts) {
      status.copies = std::min(status.copies, static_cast<std::uint16_t>(count_up(part.holders, cluster)));
    }
  }
  status.policies = describe_policies(job.policies);
  status.history = job.history;
  for (adaptation_entry& entry : status.history) {
    if (job.adapting && entry.aid == job.adapting->aid) entry.detail = describe_progress(job, cluster);
  }
  for_each_task(job, [&](const task_id& id, const component_plan& component, const task_plan& task) {
    if (is_on_trial(job, component, task)) return;
    if (&task == &component.tasks.front()) {
      status.components.push_back({component.name,
                                   component.type,
                                   structure_names.at(static_cast<std::size_t>(component.structure)),
                                   component.sink,
                                   {},
                                   component.copies});
    }
    const task_report* report = job.active() ? cluster.report_of(id, task) : nullptr;
    status.components.back().tasks.push_back({cluster.name_of(task.node), task.restarts,
                                              job.active() ? cluster.counts_of(id, task) : task.counts});
    if (component.degree() > 0) describe_workers(component, report, cluster, status.components.back());
    if (report == nullptr) return;
    status.step = std::max(status.step, report->step);
    time_status& slowest = status.components.back().time;
    if (report->time.watermark.value_or(end_of_time) <= slowest.watermark.value_or(end_of_time))
      slowest = report->time;
  });
  for (component_status& shown : status.components) {
    shown.inputs = std::ranges::find(job.components, shown.name, &component_plan::name)->inputs;
    if (job.kept_rejects.contains(shown.name)) shown.kept_rejects = job.kept_rejects.at(shown.name);
  }
  return status;
}

}  // namespace meander
