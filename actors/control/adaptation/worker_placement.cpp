#include "actors/control/adaptation/worker_placement.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/error.hpp>

#include "actors/control/adaptation/change_checks.hpp"
#include "actors/control/placement.hpp"

namespace meander {
namespace {

using move_protocol = change::move_protocol;

std::vector<node_id> nodes_of(const std::vector<worker_plan>& workers) {
  std::vector<node_id> nodes;
  for (const worker_plan& each : workers) {
    if (!each.retiring) nodes.push_back(each.node);
  }
  return nodes;
}

void start_worker(job_record& job, worker_plan& worker, node_id node, cluster_state& cluster) {
  worker.serial = ++job.last_serial;
  worker.node = node;
  worker.boot = cluster.nodes.at(node).info.boot;
  worker.counts = {};
  ++worker.attempt;
  ++cluster.nodes.at(node).load;
}

/// For one of the workers that an operation begins with, the node that the job names. Otherwise the best.
result<node_id> node_for_worker(const job_record& job, const component_plan& component,
                                std::uint16_t operation, const std::vector<worker_plan>& team,
                                std::size_t index, bool is_new, const cluster_state& cluster) {
  component_plan demands = demands_of(component, operation);
  const std::vector<std::string>& homes =
      component.pinned ? component.homes : component.operations[operation].nodes;
  if (!homes.empty() && (component.pinned || is_new)) {
    if (auto home = try_home(job, demands, homes[index % homes.size()], cluster)) return *home;
  }
  std::vector<node_id> siblings = nodes_of(team);
  siblings.erase(siblings.begin() + static_cast<std::ptrdiff_t>(index));
  return choose_worker_node(job, demands, cluster, siblings);
}

void resize_workers(job_record& job, cluster_state& cluster, std::size_t degree, worker_change& goal) {
  const component_plan& component = job.components[goal.component];
  if (!component.needs_workers(degree)) degree = 0;
  goal.workers.resize(std::min(goal.workers.size(), degree));
  while (goal.workers.size() < degree) {
    worker_plan& added = goal.workers.emplace_back();
    added.operation = goal.operation;
    const auto node = node_for_worker(job, component, goal.operation, goal.workers, goal.workers.size() - 1,
                                      goal.switches, cluster);
    if (!node) throw job_error(node.error().message);
    start_worker(job, added, *node, cluster);
  }
}

void split_or_merge(job_record& job, cluster_state& cluster, const change& wanted, worker_change& goal) {
  const component_plan& component = job.components[goal.component];
  const std::size_t now = std::max<std::size_t>(goal.workers.size(), 1);
  if (component.copies > 1) {
    throw job_error(fmt::format("'{}' has redundant copies; merge it to 1 task before it becomes a farm",
                                component.name));
  }
  if (wanted.what == change::kind::split && wanted.mode == change::split_mode::redundant) {
    throw job_error(fmt::format(
        "'{}' has workers, which take over each other's work, so it cannot have redundant copies too",
        component.name));
  }
  if (wanted.tasks == now) return;
  check_new_total(component.name, wanted, now);
  if (wanted.tasks > key_group_count)
    throw job_error(fmt::format("a component has at most {} parallel tasks", key_group_count));
  resize_workers(job, cluster, wanted.tasks, goal);
}

void move_workers(job_record& job, cluster_state& cluster, const change& wanted, worker_change& goal) {
  const component_plan demands = demands_of(job.components[goal.component], goal.operation);
  check_task_number(demands.name, wanted, goal.workers.size());
  const node_id target = wanted.node.empty() ? 0 : find_node(cluster, wanted.node);
  for (std::size_t index = 0; index < goal.workers.size(); ++index) {
    worker_plan& worker = goal.workers[index];
    if (wanted.task.value_or(index) != index || (target != 0 && worker.node == target)) continue;
    check_move(job, demands, target, cluster);
    const auto node =
        target != 0 ? target : choose_free_node(job, demands, cluster, nodes_of(goal.workers), {worker.node});
    if (!node) throw job_error(node.error().message);
    start_worker(job, worker, *node, cluster);
    if (wanted.protocol == move_protocol::rollback) goal.protocol = wanted.protocol;
  }
}

void switch_operation(job_record& job, cluster_state& cluster, const change& wanted, worker_change& goal) {
  const component_plan& component = job.components[goal.component];
  if (component.operations.empty())
    throw job_error(
        fmt::format("'{}' ({}) has no operations to switch between", component.name, component.type));
  std::vector<std::string> names;
  for (const graph_operation& each : component.operations) names.push_back(each.name);
  const auto number = static_cast<std::uint16_t>(std::ranges::find(names, wanted.operation) - names.begin());
  if (number == names.size()) {
    throw job_error(fmt::format("'{}' has no operation '{}'; {}", component.name, wanted.operation,
                                suggest(wanted.operation, names)));
  }
  if (number == goal.operation) return;
  const std::uint16_t own = component.operations[number].tasks;
  const std::size_t degree = own != 0 ? own : goal.workers.size();
  goal = {goal.component, number, {}, wanted.protocol, wanted.consistency, true};
  resize_workers(job, cluster, degree, goal);
}

}  // namespace

bool changes_workers(const component_plan& component, const change& wanted) {
  const bool has_workers = !component.workers.empty();
  switch (wanted.what) {
    case change::kind::switch_operation:
      return true;
    case change::kind::migrate:
      return has_workers && wanted.task != change::head;
    case change::kind::split:
      if (wanted.mode == change::split_mode::parallel) return !component.operations.empty();
      return has_workers && wanted.mode == change::split_mode::redundant;
    case change::kind::merge:
      return has_workers && wanted.mode != change::split_mode::configuration;
    default:
      return false;
  }
}

void plan_workers(job_record& job, cluster_state& cluster, const change& wanted, worker_change& goal) {
  if (wanted.what == change::kind::switch_operation) return switch_operation(job, cluster, wanted, goal);
  if (wanted.what == change::kind::migrate) return move_workers(job, cluster, wanted, goal);
  split_or_merge(job, cluster, wanted, goal);
}

worker_change present_workers(const job_record& job, std::uint16_t component) {
  return {component, job.components[component].operation, job.components[component].workers};
}

bool are_present_workers(const job_record& job, const worker_change& goal) {
  return std::ranges::equal(goal.workers, job.components[goal.component].workers, {}, &worker_plan::serial,
                            &worker_plan::serial);
}

bool needs_no_vote(const job_record& job, const worker_change& goal, const cluster_state& cluster) {
  const auto is_there = [&](const worker_plan& each) { return is_in_place(each, cluster); };
  return goal.protocol == move_protocol::rollback ||
         (goal.protocol == move_protocol::automatic &&
          std::ranges::none_of(job.components[goal.component].workers, is_there));
}

void commit_workers(job_record& job, worker_change& goal, const cluster_state& cluster) {
  if (goal.protocol == move_protocol::automatic) {
    const task_report* head = report_of_head(job, goal.component, cluster);
    const bool rolls_back = needs_no_vote(job, goal, cluster) ||
                            (head != nullptr && head->adapting.costs &&
                             head->adapting.costs->rollback < head->adapting.costs->rollforward);
    goal.protocol = rolls_back ? move_protocol::rollback : move_protocol::rollforward;
  }
  component_plan& component = job.components[goal.component];
  std::vector<worker_plan> before = std::exchange(component.workers, goal.workers);
  component.operation = goal.operation;
  // It comes back with the degree that it was last given.
  if (std::uint16_t& own = component.operations[goal.operation].tasks; own != 0)
    own = static_cast<std::uint16_t>(goal.workers.size());
  if (goal.protocol == move_protocol::rollback) return;
  for (worker_plan& old : before) {
    old.retiring = std::ranges::count(goal.workers, old.serial, &worker_plan::serial) == 0;
    if (old.retiring) component.workers.push_back(old);
  }
}

bool place_workers(job_record& job, cluster_state& cluster) {
  bool changed = false;
  for (component_plan& component : job.components) {
    const auto is_lost = [&](const worker_plan& each) { return !is_in_place(each, cluster); };
    changed |= std::erase_if(component.workers,
                             [&](const auto& each) { return each.retiring && is_lost(each); }) > 0;
    for (std::size_t index = 0; index < component.workers.size(); ++index) {
      worker_plan& worker = component.workers[index];
      if (!is_lost(worker)) continue;
      const auto node = node_for_worker(job, component, worker.operation, component.workers, index,
                                        worker.attempt == 0, cluster);
      if (node && worker.attempt > 0) ++worker.restarts;
      if (node) start_worker(job, worker, *node, cluster);
      // The head must not wait for one that has no successor yet.
      changed |= node || std::exchange(worker.node, 0) != 0;
    }
  }
  return changed;
}

std::string lack_of_workers(const job_record& job, const cluster_state& cluster) {
  for (const component_plan& component : job.components) {
    const auto is_there = [&](const worker_plan& each) { return is_in_place(each, cluster); };
    if (component.degree() == 0 || std::ranges::any_of(component.workers, is_there)) continue;
    const auto node = node_for_worker(job, component, component.operation, component.workers, 0,
                                      component.workers.front().attempt == 0, cluster);
    if (!node) return node.error().message;
  }
  return {};
}

component_plan demands_of(const component_plan& component, std::uint16_t operation) {
  component_plan demands = component;
  for (const auto& [label, value] : component.operations[operation].required_labels)
    demands.required_labels[label] = value;
  return demands;
}

const task_report* report_of_head(const job_record& job, std::uint16_t component,
                                  const cluster_state& cluster) {
  const task_plan& head = job.components[component].tasks.front();
  return cluster.report_of(job.id_of(component, head), head);
}

std::vector<record_counts> counts_by_worker(const component_plan& component, const record_counts& total,
                                            const task_report* head) {
  std::vector<record_counts> each(component.degree());
  each.front() = total;
  for (std::size_t index = 1; index < each.size(); ++index) {
    const worker_plan& worker = component.workers[index];
    std::pair own(worker.counts.in, worker.counts.out);
    if (head != nullptr && head->module && head->module->worked.contains(worker.serial))
      own = head->module->worked.at(worker.serial);
    each.front().in -= each[index].in = std::min(own.first, each.front().in);
    each.front().out -= each[index].out = std::min(own.second, each.front().out);
  }
  return each;
}

}  // namespace meander
