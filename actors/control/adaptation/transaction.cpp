#include "actors/control/adaptation/transaction.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/control/adaptation/adaptation_queue.hpp"
#include "actors/control/adaptation/amending.hpp"
#include "actors/control/adaptation/policy_admission.hpp"
#include "actors/control/adaptation/reshaping.hpp"
#include "actors/control/adaptation/worker_placement.hpp"
#include "actors/control/placement.hpp"
#include "actors/control/unseen_fields.hpp"

namespace meander {
namespace {

using stage = adaptation::stage;
using verdict = adaptation_entry::outcome;

void conclude(job_record& job, verdict how, const std::string& detail, std::int64_t wall_ms) {
  adaptation_entry& entry = entry_of(job, job.adapting->aid);
  entry.state = how;
  entry.detail = detail.substr(0, longest_history_text);
  entry.took = std::chrono::milliseconds(std::max<std::int64_t>(0, wall_ms - job.adapting->began_at));
  // The claim from when it was queued may have run out. A component's own requests make none.
  if (how == verdict::committed && !entry.who.starts_with("component "))
    claim_changes(job.policies, job.adapting->changes, entry.who, wall_ms);
  job.adapting.reset();
  for (component_plan& component : job.components)
    std::erase_if(component.workers, [](const worker_plan& worker) { return worker.retiring; });
}

void remove_components(job_record& job, const std::set<std::uint16_t>& numbers) {
  for (const std::uint16_t number : numbers) {
    job.saved.erase(job.components[number].name);
    job.kept_rejects.erase(job.components[number].name);
    job.components[number] = {};
  }
  while (job.components.back().name.empty()) job.components.pop_back();
}

void swap_description(job_record& job, job_description& other) {
  std::swap(job.description, other);
  ++job.edition;
}

/// A rollback must work even when the old task is too stuck to vote or to take a checkpoint.
bool are_rollbacks(const std::vector<change>& changes) {
  return std::ranges::all_of(changes, [](const change& each) {
    return (each.what == change::kind::migrate || each.what == change::kind::switch_operation) &&
           each.protocol == change::move_protocol::rollback;
  });
}

/// Puts the job back as it was.
void undo(job_record& job, verdict how, const std::string& why, std::int64_t wall_ms) {
  std::set<std::uint16_t> grown;
  for (std::size_t number = 0; number < job.components.size(); ++number) {
    std::erase_if(job.components[number].tasks, [](const task_plan& task) { return task.standby; });
    if (job.components[number].branch == job.adapting->aid) grown.insert(static_cast<std::uint16_t>(number));
  }
  remove_components(job, grown);
  if (job.adapting->now == stage::growing) swap_description(job, *job.adapting->swapped);
  conclude(job, how, why, wall_ms);
}

class transaction {
 public:
  transaction(job_record& job, cluster_state& cluster, std::int64_t wall_ms)
      : job_(job), cluster_(cluster), wall_ms_(wall_ms) {}

  std::optional<failpoint> begin(const outliner& outline) {
    const queued_adaptation next = std::move(job_.queue.front());
    job_.queue.erase(job_.queue.begin());
    auto planned = plan_adaptation(job_, next.changes, cluster_, outline);
    job_.adapting = planned ? std::move(*planned) : adaptation{};
    current().aid = next.aid;
    current().began_at = wall_ms_;
    entry_of(job_, next.aid).state = verdict::running;
    if (!planned) return give_up(verdict::refused, planned.error().message);
    if (!fits_store(job_)) return give_up(verdict::refused, "the job's description would grow too large");
    if (current().worker_changes.empty() && !current().needs_checkpoint()) {
      conclude(job_, verdict::committed, "the job was already so", wall_ms_);
      return failpoint::adaptation_ended;
    }
    if (are_rollbacks(current().changes)) return commit();
    if (current().needs_checkpoint()) ++job_.barrier_request;
    return failpoint::adaptation_begun;
  }

  std::optional<failpoint> advance() {
    if (current().needs_checkpoint() && rescue()) return failpoint::adaptation_ended;
    if (current().committed()) return settle();
    if (const std::string refusal = find_refusal(); !refusal.empty())
      return give_up(verdict::refused, refusal);
    if (!current().needs_checkpoint()) return heads_have_voted() ? std::optional(commit()) : std::nullopt;
    if (const std::string loss = find_loss(); !loss.empty()) return give_up(verdict::aborted, loss);
    if (!all_tasks([&](const component_plan& component, const task_plan& task,
                       const adaptation_report& report) {
          if (task.standby) return report.caught_up;
          return component.branch != current().aid ||
                 (report.first_checkpoint && covers(report.first_checkpoint->holders, task.replica_nodes));
        })) {
      return std::nullopt;
    }
    if (current().now == stage::preparing && job_.stable_barrier_request < job_.barrier_request)
      return std::nullopt;
    if (current().now == stage::preparing && !targets_have_heard()) return std::nullopt;
    if (const std::string misfit = find_wrong_name(); !misfit.empty())
      return give_up(verdict::refused, misfit);
    if (current().now == stage::preparing && needs_standbys()) return add_standbys();
    if (current().now != stage::growing && !current().grown.empty()) return add_branches();
    return commit();
  }

 private:
  adaptation& current() { return *job_.adapting; }

  failpoint give_up(verdict how, const std::string& why) {
    undo(job_, how, why, wall_ms_);
    return failpoint::adaptation_aborted;
  }

  /// Whether every task has heard of the adaptation, and reports what `holds` asks.
  bool all_tasks(const auto& holds) {
    bool all = true;
    for_each_task(job_, [&](const task_id& id, const component_plan& component, const task_plan& task) {
      const task_report* report = cluster_.report_of(id, task);
      all = all && report != nullptr && report->adapting.aid == current().aid &&
            holds(component, task, report->adapting);
    });
    return all;
  }

  /// A module without workers holds up every checkpoint, so the switch that gives it some cannot wait for an
  /// adaptation that needs one. Returns whether it has made such a switch out of turn.
  bool rescue() {
    const auto is_switch = [](const change& each) { return each.what == change::kind::switch_operation; };
    const auto next = std::ranges::find_if(job_.queue, [&](const queued_adaptation& each) {
      return std::ranges::all_of(each.changes, is_switch);
    });
    if (next == job_.queue.end() || lack_of_workers(job_, cluster_).empty()) return false;
    auto planned = plan_adaptation(job_, next->changes, cluster_, {});
    const auto is_taken = [&](const worker_change& goal) {
      return !current().committed() && current().worker_change_of(goal.component) != nullptr;
    };
    if (planned && std::ranges::any_of(planned->worker_changes, is_taken)) return false;
    adaptation_entry& entry = entry_of(job_, next->aid);
    job_.queue.erase(next);
    entry.state = planned ? verdict::committed : verdict::refused;
    entry.detail = planned ? "by rollback, out of turn" : planned.error().message;
    for (worker_change goal : planned ? planned->worker_changes : std::vector<worker_change>{}) {
      goal.protocol = change::move_protocol::rollback;
      commit_workers(job_, goal, cluster_);
    }
    return true;
  }

  /// Null until the head has heard of the adaptation.
  const adaptation_report* word_of_head(const worker_change& goal) {
    const task_report* report = report_of_head(job_, goal.component, cluster_);
    return report != nullptr && report->adapting.aid == current().aid ? &report->adapting : nullptr;
  }

  bool heads_have_voted() {
    return std::ranges::all_of(current().worker_changes, [&](const worker_change& goal) {
      return word_of_head(goal) != nullptr || needs_no_vote(job_, goal, cluster_);
    });
  }

  std::string find_refusal() {
    std::string refusal;
    for_each_task(job_, [&](const task_id& id, const component_plan& component, const task_plan& task) {
      const task_report* report = cluster_.report_of(id, task);
      if (report == nullptr || !refusal.empty()) return;
      if (report->adapting.aid == current().aid) refusal = report->adapting.refusal;
      if (report->failed && is_on_trial(job_, component, task)) refusal = report->failed->message;
    });
    return refusal;
  }

  /// Requires the votes of all tasks.
  std::string find_wrong_name() {
    if (current().now != stage::preparing || !proposal_of(current())) return "";
    return judge_change(job_, job_.description, *proposal_of(current()), cluster_).misfit;
  }

  std::string find_loss() {
    std::string loss;
    const auto lose = [&](node_id node) {
      loss = fmt::format("node '{}' was lost before the commit", cluster_.name_of(node));
    };
    for (const reshaping& goal : current().reshapings) {
      for (const reshaping::place& place : goal.places) {
        if (place.node != 0 && cluster_.is_down(place.node)) lose(place.node);
        // A task could not save its state there, and the job would wait for it.
        if (place.node != 0 && cluster_.is_sick(place.node))
          loss = fmt::format("node '{}' cannot use its disk", cluster_.name_of(place.node));
      }
    }
    if (cluster_.end_of(job_)) loss = "the job ended first";
    for_each_task(job_, [&](const task_id&, const component_plan& component, const task_plan& task) {
      if (is_on_trial(job_, component, task) && !is_in_place(task, cluster_)) lose(task.node);
    });
    return loss;
  }

  /// A task that moves cold has no standby to show that its new node can use its disk.
  bool targets_have_heard() {
    const auto has_heard = [&](const reshaping::place& place) {
      if (place.node == 0) return true;
      const node_report* report = cluster_.nodes.at(place.node).report;
      return report != nullptr && report->adaptations.contains({job_.incarnation, current().aid});
    };
    return std::ranges::all_of(current().reshapings, [&](const reshaping& goal) {
      return !goal.cold || std::ranges::all_of(goal.places, has_heard);
    });
  }

  bool needs_standbys() {
    return std::ranges::any_of(current().reshapings, [](const reshaping& goal) {
      return !goal.cold &&
             std::ranges::any_of(goal.places, [](const reshaping::place& place) { return place.node != 0; });
    });
  }

  failpoint add_standbys() {
    for (const reshaping& goal : current().reshapings) {
      component_plan& component = job_.components[goal.component];
      for (const reshaping::place& place : goal.places) {
        if (goal.cold || place.node == 0) continue;
        // It counts on from the task whose number it will have.
        const auto number = static_cast<std::size_t>(&place - goal.places.data());
        const bool has_forerunner = number < component.tasks.size() && !component.tasks[number].standby;
        component.tasks.push_back({.serial = place.serial,
                                   .share = place.share,
                                   .standby = true,
                                   .restarts = has_forerunner ? component.tasks[number].restarts : 0});
        if (!start_task(job_, component, component.tasks.back(), place.node, cluster_)) return lack_nodes();
      }
    }
    current().now = stage::copying;
    // Gives the standbys of an idle job a step by which to see that they have caught up.
    ++job_.barrier_request;
    return failpoint::adaptation_copying;
  }

  failpoint add_branches() {
    current().now = stage::growing;
    swap_description(job_, *current().swapped);
    for (const component_plan& grown : current().grown) {
      const std::size_t number = job_.components.size();
      job_.components.push_back(grown);
      component_plan& component = job_.components.back();
      component.branch = current().aid;
      for (task_plan& task : component.tasks) {
        const auto node = choose_node(job_, job_.id_of(number, task), cluster_);
        if (!node) return give_up(verdict::refused, node.error().message);
        if (!start_task(job_, component, task, *node, cluster_)) return lack_nodes();
      }
    }
    return failpoint::adaptation_copying;
  }

  failpoint lack_nodes() {
    return give_up(verdict::aborted, "there are fewer nodes than the job has replicas");
  }

  failpoint commit() {
    job_record committed = job_;
    if (current().amended)
      committed.unseen = judge_change(job_, job_.description, *current().amended, cluster_).unseen;
    if (current().swapped)
      committed.unseen = judge_change(job_, *current().swapped, job_.description, cluster_).unseen;
    for (const reshaping& goal : current().reshapings) {
      component_plan& component = committed.components[goal.component];
      const std::vector<task_plan> before = std::exchange(component.tasks, {});
      component.copies = goal.copies;
      for (const reshaping::place& place : goal.places) {
        const auto known = std::ranges::find(before, place.serial, &task_plan::serial);
        component.tasks.push_back(
            known != before.end() ? *known : task_plan{.serial = place.serial, .share = place.share});
        task_plan& task = component.tasks.back();
        const bool starts = place.node != 0 && !std::exchange(task.standby, false);
        if (starts && !start_task(committed, component, task, place.node, cluster_)) return lack_nodes();
      }
    }
    record_first_checkpoints(committed);
    for (worker_change& goal : committed.adapting->worker_changes) commit_workers(committed, goal, cluster_);
    job_ = std::move(committed);
    remove_components(job_, current().removed);
    if (current().pruned) swap_description(job_, *current().pruned);
    current().now = stage::settling;
    current().swapped.reset();
    current().pruned.reset();
    if (current().needs_checkpoint()) ++job_.barrier_request;
    note_pause();
    return failpoint::adaptation_committed;
  }

  void record_first_checkpoints(job_record& job) {
    for_each_task(job, [&](const task_id& id, const component_plan& component, const task_plan& task) {
      if (component.branch != current().aid) return;
      const checkpoint_report& first = *cluster_.report_of(id, task)->adapting.first_checkpoint;
      job.save(component, task, first.manifest, first.output_seal);
    });
  }

  std::optional<failpoint> settle() {
    if (current().needs_checkpoint() && job_.stable_barrier_request < job_.barrier_request)
      return std::nullopt;
    // Old workers that never finish must not keep a rollback waiting.
    const bool is_overtaken = !job_.queue.empty() && are_rollbacks(job_.queue.front().changes) &&
                              job_.queue.front().changes.front().what == change::kind::switch_operation;
    const auto has_handed_over = [&](const worker_change& goal) {
      return word_of_head(goal) != nullptr && word_of_head(goal)->handed_over;
    };
    if (!is_overtaken && !std::ranges::all_of(current().worker_changes, has_handed_over)) return std::nullopt;
    for (const worker_change& goal : current().worker_changes) {
      if (goal.switches && has_handed_over(goal))
        entry_of(job_, current().aid).switched = word_of_head(goal)->handed_over;
    }
    note_pause();
    conclude(job_, verdict::committed, "", wall_ms_);
    return failpoint::adaptation_ended;
  }

  void note_pause() {
    adaptation_entry& entry = entry_of(job_, current().aid);
    for_each_task(job_, [&](const task_id& id, const component_plan&, const task_plan& task) {
      const task_report* report = cluster_.report_of(id, task);
      if (report != nullptr && report->adapting.aid == entry.aid)
        entry.pause = std::max(entry.pause, report->pause);
    });
  }

  job_record& job_;
  cluster_state& cluster_;
  std::int64_t wall_ms_;
};

}  // namespace

result<> abort_adaptation(job_record& job, std::uint64_t aid, const std::string& why, std::int64_t wall_ms) {
  const auto entry = std::ranges::find(job.history, aid, &adaptation_entry::aid);
  if (entry == job.history.end()) {
    return failure{failure::kind::missing, fmt::format("job '{}' has no adaptation {}", job.name, aid)};
  }
  if (entry->state == verdict::queued) {
    std::erase_if(job.queue, [&](const queued_adaptation& each) { return each.aid == aid; });
    entry->state = verdict::aborted;
    entry->detail = why;
  } else if (entry->state == verdict::running && !job.adapting->committed()) {
    undo(job, verdict::aborted, why, wall_ms);
  } else if (entry->state == verdict::running || entry->state == verdict::committed) {
    return failure{failure::kind::conflict, fmt::format("adaptation {} is already committed", aid)};
  }
  return {};
}

void close_adaptations(job_record& job, std::int64_t wall_ms) {
  const std::string why = job.phase == job_phase::stopping ? "the job was stopped" : "the job ended first";
  while (!job.queue.empty()) (void)abort_adaptation(job, job.queue.back().aid, why, wall_ms);
  if (job.adapting && !job.adapting->committed()) undo(job, verdict::aborted, why, wall_ms);
  if (!job.adapting || job.phase == job_phase::stopping || job.phase == job_phase::failed) return;
  // New options that no step came to name have had no effect.
  const bool took_effect = !job.adapting->amended;
  conclude(job, took_effect ? verdict::committed : verdict::aborted, took_effect ? "" : why, wall_ms);
}

std::optional<failpoint> advance_adaptation(job_record& job, cluster_state& cluster, const outliner& outline,
                                            std::int64_t wall_ms) {
  transaction step(job, cluster, wall_ms);
  if (job.adapting) return step.advance();
  bool all_are_placed = true;
  for_each_task(job, [&](const task_id&, const component_plan&, const task_plan& task) {
    all_are_placed = all_are_placed && task.node != 0;
  });
  // A new controller would take a node that it has not heard from for unfit.
  const bool all_are_known = std::ranges::none_of(
      cluster.nodes, [](const auto& node) { return node.second.state == node_view::liveness::unheard; });
  return !job.queue.empty() && job.started() && all_are_placed && all_are_known ? step.begin(outline)
                                                                                : std::nullopt;
}

std::string describe_progress(const job_record& job, const cluster_state& cluster) {
  if (!job.adapting->needs_checkpoint())
    return job.adapting->committed() ? "committed; handing over" : "asking the component";
  if (job.adapting->now == stage::preparing) return "taking a checkpoint";
  if (job.adapting->now == stage::growing) return "starting the branch";
  if (job.adapting->committed()) return "committed; waiting for the next checkpoint";
  step_number newest = job.stable;
  step_number slowest = std::numeric_limits<step_number>::max();
  bool restored = true;
  for_each_task(job, [&](const task_id& id, const component_plan&, const task_plan& task) {
    const task_report* report = cluster.report_of(id, task);
    if (report != nullptr) newest = std::max(newest, report->step);
    if (!task.standby) return;
    restored = restored && report != nullptr && report->adapting.restored;
    if (report != nullptr) slowest = std::min(slowest, report->step);
  });
  if (restored) return fmt::format("catching up: {} steps behind", newest - std::min(newest, slowest));
  return "restoring the checkpoint";
}

}  // namespace meander
