#include "actors/protocol/steering.hpp"

#include <algorithm>

#include "actors/data/partition.hpp"
#include "actors/protocol/placement.hpp"

namespace meander {
namespace {

std::size_t count_live(const node_set& nodes, const cluster_view& cluster) {
  return std::count_if(nodes.begin(), nodes.end(), [&](node_id node) { return !cluster.is_down(node); });
}

void fail(job_record& job, const std::string& reason) {
  // A resume that is refused leaves the job as it was.
  const bool refused = job.generation > 1 && !job.started() && !job.overlaps;
  job.phase = refused ? job_phase::stopped : job_phase::failed;
  job.reason = reason;
}

void read_reports(job_record& job, const cluster_view& cluster, steering& outcome) {
  for_each_task(job, [&](const task_id& id, const component_plan&, task_plan& task) {
    const task_report* report = cluster.report_of(id, task);
    if (report == nullptr || !job.active()) return;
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
      task.log.holders = task.keepers;
      outcome.changed = true;
    }
  });
}

/// The latest step whose checkpoint every task's present attempt has on all of its present keepers.
///
/// An earlier attempt's checkpoint must not count. Its successor started from the stable step, and needs
/// the logs that a later stable step would trim.
step_number latest_whole_checkpoint(const job_record& job, const cluster_view& cluster) {
  std::map<step_number, std::size_t> tasks_done;
  std::size_t tasks = 0;
  for_each_task(job, [&](const task_id& id, const component_plan&, const task_plan& task) {
    ++tasks;
    const task_report* report = cluster.report_of(id, task);
    if (report == nullptr) return;
    for (const auto& [step, checkpoint] : report->checkpoints) {
      if (covers(checkpoint.holders, task.keepers)) ++tasks_done[step];
    }
  });
  step_number latest = job.stable;
  for (const auto& [step, done] : tasks_done) {
    if (done == tasks) latest = std::max(latest, step);
  }
  return latest;
}

void stabilise(job_record& job, step_number step, const cluster_view& cluster) {
  job.stable = step;
  job.saved.clear();
  for_each_task(job, [&](const task_id& id, const component_plan& component, const task_plan& task) {
    saved_component& saved = job.saved[component.name];
    saved.type = component.type;
    saved.state_layout = component.state_layout;
    saved.matters = component.structure != structure::stateless && !component.sink;
    saved.state_since = component.state_since;
    const auto tasks = static_cast<std::uint16_t>(component.tasks.size());
    saved.parts.push_back({cluster.report_of(id, task)->checkpoints.at(step).manifest,
                           groups_of_task(id.index, tasks), task.keepers});
    job.written.insert(component.writes.begin(), component.writes.end());
  });

  const task_id leader = job.leader().task;
  const std::optional<job_end>& end = cluster.report_of(leader, job.task(leader))->end;
  if (!end || end->step != step) return;
  job.phase = end->finished ? job_phase::finished : job_phase::stopped;
  if (end->finished) job.saved.clear();
  // No step follows, so the logs are empty and nothing depends on who has them.
  for_each_task(job,
                [](const task_id&, const component_plan&, task_plan& task) { task.log.holders.clear(); });
}

/// Returns whether anything changed. A task that cannot be given a whole set of keepers stays as it is.
bool place(job_record& job, const task_id& id, task_plan& task, cluster_view& cluster, bool retry) {
  const task_report* report = cluster.report_of(id, task);
  const bool in_place = is_in_place(task, cluster);
  const bool restart = !in_place || (retry && report != nullptr && report->failed);
  node_id node = task.node;
  if (!in_place) {
    const auto chosen = choose_node(job, id, cluster);
    if (!chosen) return false;
    node = *chosen;
  }
  const node_set keepers = choose_keepers(node, task.keepers, job.replicas, cluster);
  if (keepers.size() < job.replicas || (!restart && keepers == task.keepers)) return false;

  task.keepers = keepers;
  if (job.components[id.component].origin) task.log.epoch = ++job.last_epoch;
  if (restart) {
    if (node != task.node) ++cluster.nodes.at(node).load;
    task.node = node;
    task.boot = cluster.nodes.at(node).card.boot;
    if (task.attempt++ > 0) ++task.restarts;
  }
  return true;
}

}  // namespace

steering steer(job_record& job, cluster_view& cluster, bool retry) {
  steering outcome;
  if (!job.active()) return outcome;
  read_reports(job, cluster, outcome);
  if (const step_number step = latest_whole_checkpoint(job, cluster); step > job.stable) {
    stabilise(job, step, cluster);
    outcome.stabilised = true;
  }
  // Tasks that name their node go first, so that the others balance around them.
  for (const bool with_home : {true, false}) {
    for_each_task(job, [&](const task_id& id, const component_plan& component, task_plan& task) {
      if (!job.active() || component.homes.empty() == with_home) return;
      outcome.placed = place(job, id, task, cluster, retry) || outcome.placed;
    });
  }
  outcome.changed = outcome.changed || outcome.placed || outcome.stabilised;
  if (outcome.changed) note_counts(job, cluster);
  return outcome;
}

void note_counts(job_record& job, const cluster_view& cluster) {
  for_each_task(job, [&](const task_id& id, const component_plan&, task_plan& task) {
    const task_report* report = cluster.report_of(id, task);
    if (report != nullptr && report->counts.in >= task.counts.in) task.counts = report->counts;
  });
}

std::vector<std::pair<node_id, msg::hold>> plan_repairs(const job_record& job, const cluster_view& cluster) {
  std::vector<std::pair<node_id, msg::hold>> repairs;
  for (const auto& [name, saved] : job.saved) {
    for (const checkpoint_ref& part : saved.parts) {
      const auto source = std::find_if(part.holders.begin(), part.holders.end(),
                                       [&](node_id node) { return cluster.is_up(node); });
      if (source == part.holders.end() || count_live(part.holders, cluster) >= job.replicas) continue;
      for (const node_id node : choose_keepers(*source, part.holders, job.replicas, cluster)) {
        if (part.holders.contains(node)) continue;
        repairs.emplace_back(node, msg::hold{part.manifest, {part.holders.begin(), part.holders.end()}});
      }
    }
  }
  return repairs;
}

bool note_repair(job_record& job, const piece_id& manifest, node_id holder, const cluster_view& cluster) {
  const auto saved = job.saved.find(manifest.component);
  if (saved == job.saved.end()) return false;
  for (checkpoint_ref& part : saved->second.parts) {
    if (part.manifest != manifest || !part.holders.insert(holder).second) continue;
    if (count_live(part.holders, cluster) >= job.replicas) {
      std::erase_if(part.holders, [&](node_id node) { return cluster.is_down(node); });
    }
    return true;
  }
  return false;
}

bool depends_on(const job_record& job, node_id node) {
  const node_set alone{node};
  bool depends = false;
  for (const auto& [name, saved] : job.saved) {
    for (const checkpoint_ref& part : saved.parts) depends = depends || part.holders == alone;
  }
  for_each_task(job, [&](const task_id&, const component_plan&, const task_plan& task) {
    depends = depends || task.log.holders == alone;
  });
  return depends && job.keeps_state();
}

}  // namespace meander
