#include "actors/control/controller/reconciler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/control/adaptation/adaptation_queue.hpp"
#include "actors/control/adaptation/draining.hpp"
#include "actors/control/adaptation/transaction.hpp"
#include "actors/control/adaptation/worker_placement.hpp"
#include "actors/control/controller/log_holders.hpp"
#include "actors/control/placement.hpp"
#include "actors/control/unseen_fields.hpp"

namespace meander {
namespace {

void fail(job_record& job, const std::string& reason) {
  // A resume that is refused leaves the job as it was.
  const bool refused = job.generation > 1 && !job.started() && !job.overlaps;
  job.phase = refused ? job_phase::stopped : job_phase::failed;
  job.reason = reason;
}

void read_reports(job_record& job, const cluster_state& cluster, reconciliation& outcome) {
  for_each_task(job, [&](const task_id& id, const component_plan& component, task_plan& task) {
    const task_report* report = cluster.report_of(id, task);
    if (report == nullptr || !job.active() || (report->failed && is_on_trial(job, component, task))) return;
    if (report->failed && report->failed->what != failure::kind::unavailable) {
      fail(job, report->failed->message);
      outcome.changed = true;
    } else if (report->failed) {
      outcome.wants_retry = true;
      outcome.changed = outcome.changed || task.trouble != report->failed->message;
      task.trouble = report->failed->message;
      task.trouble_step = report->step;
    } else if (!task.trouble.empty() && report->step > task.trouble_step) {
      task.trouble.clear();
      outcome.changed = true;
    }
    if (report->installed_epoch == task.log.epoch && task.log.recorded_epoch != task.log.epoch) {
      task.log.recorded_epoch = task.log.epoch;
      task.log.holders = task.replica_nodes;
      task.log.spares = job.spares_of(task);
      outcome.changed = true;
    }
  });
}

/// Takes up what modules' control logic asks for, and the failure of a worker that could not be started.
void read_module_reports(job_record& job, const cluster_state& cluster, std::int64_t wall_ms,
                         reconciliation& outcome) {
  for_each_task(job, [&](const task_id& id, component_plan& component, const task_plan& task) {
    const task_report* report = cluster.report_of(id, task);
    if (report == nullptr || !report->module || task.standby) return;
    const std::uint64_t token = report->module->request_token;
    if (token == 0 || std::exchange(component.request_token, token) == token) return;
    queue_control_event(job, component.name, report->module->request, wall_ms);
    outcome.changed = true;
  });
  for_each_worker(job, [&](const task_id& id, const component_plan&, const worker_plan& worker) {
    const task_report* report = cluster.report_of(id, worker);
    if (report == nullptr || !report->failed || !job.active()) return;
    fail(job, report->failed->message);
    outcome.changed = true;
  });
}

/// Returns whether the job may go on.
bool review_fields(job_record& job, const cluster_state& cluster, reconciliation& outcome) {
  if (!job.active()) return true;
  const unseen_fields before = job.unseen;
  const std::string mistake = review_unseen_fields(job, cluster);
  if (!mistake.empty()) fail(job, mistake);
  outcome.changed = outcome.changed || job.unseen != before || !mistake.empty();
  return mistake.empty();
}

/// The latest step whose checkpoint every task's present attempt has on all of its present replicas.
///
/// An earlier attempt's checkpoint must not count. Its successor started from the stable step, and needs
/// the logs that a later stable step would trim.
step_number latest_whole_checkpoint(const job_record& job, const cluster_state& cluster) {
  std::map<step_number, std::size_t> tasks_done;
  std::size_t tasks = 0;
  for_each_task(job, [&](const task_id& id, const component_plan&, const task_plan& task) {
    ++tasks;
    const task_report* report = cluster.report_of(id, task);
    if (report == nullptr) return;
    for (const auto& [step, checkpoint] : report->checkpoints) {
      if (covers(checkpoint.holders, task.replica_nodes)) ++tasks_done[step];
    }
  });
  step_number latest = job.stable;
  for (const auto& [step, done] : tasks_done) {
    if (done == tasks) latest = std::max(latest, step);
  }
  return latest;
}

void stabilise(job_record& job, step_number step, const cluster_state& cluster, std::int64_t wall_ms) {
  const step_number before = std::exchange(job.stable, step);
  job.saved.clear();
  job.kept_rejects.clear();
  std::vector<std::pair<std::string, control_event>> events;
  for_each_task(job, [&](const task_id& id, const component_plan& component, task_plan& task) {
    const auto& checkpoints = cluster.report_of(id, task)->checkpoints;
    const checkpoint_report& checkpoint = checkpoints.at(step);
    job.save(component, task, checkpoint.manifest, checkpoint.output_seal);
    task.stable_counts = task.standby ? std::optional(checkpoint.counts) : std::nullopt;
    job.stable_barrier_request = checkpoint.barrier_request;
    if (std::exchange(job.settings_aid, checkpoint.settings_aid) != checkpoint.settings_aid) {
      job.description = *std::exchange(job.adapting->amended, std::nullopt);
      ++job.edition;
    }
    if (job.saved[component.name].parts.back().manifest != checkpoint.manifest) return;
    if (checkpoint.kept_rejects > 0) job.kept_rejects[component.name] += checkpoint.kept_rejects;
    for (auto each = checkpoints.upper_bound(before); each != checkpoints.upper_bound(step); ++each) {
      for (const control_event& event : each->second.events) events.emplace_back(component.name, event);
    }
  });
  for (auto& [asker, event] : events) queue_control_event(job, asker, std::move(event), wall_ms);

  const std::optional<job_end> end = cluster.end_of(job);
  if (!end || end->step != step) return;
  job.phase = end->finished ? job_phase::finished : job_phase::stopped;
  if (end->finished)
    std::erase_if(job.saved, [&](const auto& each) { return !job.kept_rejects.contains(each.first); });
  // No step follows, so the logs are empty and nothing depends on who has them.
  for_each_task(job,
                [](const task_id&, const component_plan&, task_plan& task) { task.log.holders.clear(); });
}

/// Gives a copy that has lost a vote a successor, on another node if there is one. Returns whether it did.
bool replace_outvoted(job_record& job, cluster_state& cluster, std::int64_t wall_ms) {
  std::map<task_id, step_number> outvoted;
  for_each_task(job, [&](const task_id& id, const component_plan&, const task_plan& task) {
    if (const task_report* report = cluster.report_of(id, task))
      outvoted.insert(report->outvoted.begin(), report->outvoted.end());
  });
  std::erase_if(outvoted, [&](const auto& each) { return job.find(each.first) == nullptr; });
  if (outvoted.empty()) return false;
  if (job.adapting) (void)abort_adaptation(job, job.adapting->aid, "a copy was outvoted", wall_ms);
  for (const auto& [id, step] : outvoted) {
    if (job.find(id) == nullptr) continue;
    component_plan& component = job.components[id.component];
    task_plan& wrong = *std::ranges::find(component.tasks, id.serial, &task_plan::serial);
    note_in_history(job, fmt::format("replace {}/{}", component.name, &wrong - component.tasks.data()),
                    fmt::format("on node '{}' it was outvoted at step {}", cluster.name_of(wrong.node), step),
                    wall_ms);
    node_set avoided;
    for (const task_plan& copy : component.tasks) {
      if (copy.share == wrong.share) avoided.insert(copy.node);
    }
    const auto elsewhere = choose_free_node(job, component, cluster, {}, avoided);
    wrong.serial = ++job.last_serial;
    wrong.boot = 0;
    if (elsewhere) wrong.node = *elsewhere;
  }
  return true;
}

/// Returns whether anything changed. A task that cannot be given a whole set of replicas stays as it is.
bool place(job_record& job, const task_id& id, task_plan& task, cluster_state& cluster, bool retry) {
  const component_plan& component = job.components[id.component];
  const task_report* report = cluster.report_of(id, task);
  const bool in_place = is_in_place(task, cluster);
  if (!in_place || (retry && report != nullptr && report->failed)) {
    const auto node = in_place ? task.node : choose_node(job, id, cluster);
    if (is_on_trial(job, component, task) || !node || !start_task(job, component, task, *node, cluster))
      return false;
    if (task.attempt > 1) ++task.restarts;
    return true;
  }
  const node_set replica_nodes = replica_nodes_for(job, component, task, task.node, cluster);
  if (replica_nodes.empty() || replica_nodes == task.replica_nodes) return false;
  task.replica_nodes = replica_nodes;
  if (component.origin) task.log.epoch = ++job.last_epoch;
  return true;
}

}  // namespace

reconciliation reconcile(job_record& job, cluster_state& cluster, bool retry, const outliner& outline,
                         std::int64_t wall_ms) {
  reconciliation outcome;
  if (!job.active()) return outcome;
  // Before any task is started again, and so loses its report.
  note_counts(job, cluster);
  read_reports(job, cluster, outcome);
  read_module_reports(job, cluster, wall_ms, outcome);
  // Before the stable step moves, so that a wrong copy's state never becomes part of it.
  if (replace_outvoted(job, cluster, wall_ms)) outcome.changed = true;
  // Likewise, so that a job with a wrong name never finishes.
  const bool names_fit = review_fields(job, cluster, outcome);
  if (const step_number step = latest_whole_checkpoint(job, cluster); names_fit && step > job.stable) {
    stabilise(job, step, cluster, wall_ms);
    outcome.reached = failpoint::controller_stable;
  }
  // Tasks that name their node go first, so that the others balance around them.
  for (const bool with_home : {true, false}) {
    for_each_task(job, [&](const task_id& id, const component_plan& component, task_plan& task) {
      if (!job.active() || component.homes.empty() == with_home) return;
      if (place(job, id, task, cluster, retry)) outcome.reached = failpoint::controller_placed;
    });
  }
  if (job.active() && place_workers(job, cluster)) outcome.reached = failpoint::controller_placed;

  if (job.active()) {
    // An adaptation takes one stage for each write.
    outcome.changed = queue_drain(job, cluster, wall_ms) || outcome.changed;
    if (const auto reached = advance_adaptation(job, cluster, outline, wall_ms)) outcome.reached = reached;
    outcome.changed = review_logs(job, cluster) || outcome.changed;
  } else {
    close_adaptations(job, wall_ms);
    outcome.reached = failpoint::controller_ended;
  }
  outcome.changed = outcome.changed || outcome.reached;
  return outcome;
}

void note_counts(job_record& job, const cluster_state& cluster) {
  for_each_task(job, [&](const task_id& id, const component_plan&, task_plan& task) {
    task.counts = cluster.counts_of(id, task);
  });
  for_each_worker(job, [&](const task_id& id, const component_plan&, worker_plan& worker) {
    const task_report* head = report_of_head(job, id.component, cluster);
    if (head != nullptr && head->module && head->module->worked.contains(id.serial))
      std::tie(worker.counts.in, worker.counts.out) = head->module->worked.at(id.serial);
  });
}

}  // namespace meander
