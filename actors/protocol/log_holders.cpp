#include "actors/protocol/log_holders.hpp"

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

}  // namespace

bool may_run_alone(const job_record& job, const cluster_state& cluster) {
  if (job.replicas == 1 || cluster.nodes.size() > job.replicas || job.adapting) return false;
  const component_plan& source = job.components.front();
  const node_id home = source.tasks.front().node;
  const auto is_home = [&](const task_plan& task) { return home != 0 && task.node == home; };
  const auto is_confined = [&](const component_plan& each) {
    return std::ranges::all_of(each.tasks, is_home) && std::ranges::all_of(each.workers, is_home);
  };
  return std::ranges::all_of(job.components, is_confined) &&
         std::ranges::all_of(job.components, [&](const component_plan& each) {
           return each.name.empty() || ((&each == &source || !each.origin) && follows_from_input(job, each));
         });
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
    // What only the lost node had of a job that ran alone is computed again.
    const bool ran_alone = log.spares + 1U == log.holders.size();
    const bool drops = members.size() < log.holders.size() && members.size() > (ran_alone ? 0 : log.spares);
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
    if (!component.origin || !task.keepers.contains(node)) return;
    task.log.epoch = ++job.last_epoch;
    keeps_any = true;
  });
  return keeps_any;
}

}  // namespace meander
