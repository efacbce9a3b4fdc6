#include "actors/control/controller/stalls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace meander {
namespace {

std::string quoted_nodes(const node_set& nodes, const cluster_state& cluster) {
  std::vector<std::string> names;
  for (const node_id node : nodes) {
    const std::string name = cluster.name_of(node);
    names.push_back(name.empty() ? "a node that has left" : "node '" + name + "'");
  }
  return fmt::format("{}", fmt::join(names, " and "));
}

/// Tasks come after their inputs, so the first that has no excuse is the one that holds up the rest.
std::string what_holds_up(const job_record& job, const cluster_state& cluster) {
  step_number newest = 0;
  for_each_task(job, [&](const task_id& id, const component_plan&, const task_plan& task) {
    if (const task_report* report = cluster.report_of(id, task)) newest = std::max(newest, report->step);
  });
  const bool needs_checkpoint = !job.started() || job.phase == job_phase::stopping || cluster.end_of(job);
  std::string in_steps;
  std::string in_checkpoints;
  for_each_task(job, [&](const task_id& id, const component_plan& component, const task_plan& task) {
    if (!in_steps.empty()) return;
    const std::string who = fmt::format("'{}' on {}", component.name, quoted_nodes({task.node}, cluster));
    const task_report* report = cluster.report_of(id, task);
    if (report == nullptr) {
      in_steps = who + " has not reported";
    } else if (!report->log_awaits.empty()) {
      in_steps = fmt::format("the log of {} waits for {}", who, quoted_nodes(report->log_awaits, cluster));
    } else if (!report->is_restored) {
      in_steps = who + " is restoring its state";
    } else if (report->step < newest) {
      in_steps = fmt::format("{} is at step {} of {}", who, report->step, newest);
    } else if (needs_checkpoint && in_checkpoints.empty() && !report->checkpoints.contains(newest)) {
      in_checkpoints = fmt::format("{} has yet to store its checkpoint on {}", who,
                                   quoted_nodes(task.replica_nodes, cluster));
    }
  });
  return in_steps.empty() ? in_checkpoints : in_steps;
}

}  // namespace

void stall_watch::observe(const job_record& job, const cluster_state& cluster, instant now) {
  std::uint64_t fingerprint = job.version;
  const auto add = [&](std::uint64_t number) { fingerprint = (fingerprint ^ number) * 0x9E3779B97F4A7C15; };
  for_each_task(job, [&](const task_id& id, const component_plan&, const task_plan& task) {
    const task_report* report = cluster.report_of(id, task);
    add(report == nullptr ? 0 : report->step + 1);
    // A large step takes long, but moves.
    add(report == nullptr ? 0 : report->counts.in + report->counts.out);
    add(report == nullptr ? 0 : report->log_awaits.size());
  });
  const auto [seen, is_new] = jobs_.try_emplace(job.name);
  if (is_new || seen->second.fingerprint != fingerprint) seen->second = {fingerprint, now};
}

std::string stall_watch::explain(const job_record& job, const cluster_state& cluster, instant now) const {
  const auto seen = jobs_.find(job.name);
  if (seen == jobs_.end() || now - seen->second.since < patience) return {};
  const std::string cause = what_holds_up(job, cluster);
  if (cause.empty()) return {};
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(now - seen->second.since);
  return fmt::format("nothing has moved for {} s: {}", seconds.count(), cause);
}

}  // namespace meander
