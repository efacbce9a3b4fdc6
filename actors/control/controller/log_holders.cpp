#include "actors/control/controller/log_holders.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace meander {
namespace {

/// Only built-in types are known not to read the clock.
bool follows_from_input(const job_record& job, const component_plan& component) {
  using namespace std::string_view_literals;
  constexpr std::array always{"generate"sv, "filter"sv, "map"sv, "aggregate"sv, "discard"sv};
  const auto has_option = [&](std::string_view name) {
    return static_cast<bool>(job.description.root["components"][component.name][name]);
  };
  if (component.type == "file_source") return !has_option("follow") && component.reads.front() != "-";
  if (component.type == "file_sink") return !has_option("roll");
  return std::ranges::count(always, component.type) > 0;
}

bool is_replayable(const job_record& job) {
  return std::ranges::all_of(job.components, [&](const component_plan& each) {
    const bool is_second_origin = each.origin && &each != &job.components.front();
    return each.name.empty() || (!is_second_origin && follows_from_input(job, each));
  });
}

}  // namespace

bool may_run_alone(const job_record& job, const cluster_state& cluster) {
  if (job.replicas == 1 || cluster.nodes.size() > job.replicas || job.adapting) return false;
  const node_id home = job.leader().node;
  const auto is_home = [&](const task_plan& task) { return home != 0 && task.node == home; };
  const auto is_confined = [&](const component_plan& each) {
    return std::ranges::all_of(each.tasks, is_home) && std::ranges::all_of(each.workers, is_home);
  };
  return std::ranges::all_of(job.components, is_confined) && is_replayable(job);
}

bool review_logs(job_record& job, const cluster_state& cluster) {
  const bool runs_alone = may_run_alone(job, cluster);
  const bool rule_changed = std::exchange(job.runs_alone, runs_alone) != runs_alone;
  bool changed = rule_changed;
  for_each_task(job, [&](const task_id&, const component_plan& component, task_plan& task) {
    if (!component.origin || task.node == 0) return;
    log_plan& log = task.log;
    node_set members = log.holders;
    std::erase_if(members, [&](node_id holder) { return !cluster.nodes.contains(holder); });
    // Those that stay must have every entry between them, unless what they lack can be computed again.
    const bool drops =
        members.size() < log.holders.size() && !members.empty() &&
        (members.size() > log.spares || (log.spares + 1U == log.holders.size() && is_replayable(job)));
    if (drops) {
      log.spares = std::min(log.spares, static_cast<std::uint16_t>(members.size() - 1));
      log.holders = std::move(members);
    }
    if (drops || rule_changed) log.epoch = ++job.last_epoch;
    changed = changed || drops;
  });
  return changed;
}

bool renew_logs_on(job_record& job, node_id node) {
  bool keeps_any = false;
  for_each_task(job, [&](const task_id&, const component_plan& component, task_plan& task) {
    if (!component.origin || !task.replica_nodes.contains(node)) return;
    task.log.epoch = ++job.last_epoch;
    keeps_any = true;
  });
  return keeps_any;
}

}  // namespace meander
