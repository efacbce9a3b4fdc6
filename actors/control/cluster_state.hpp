#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "actors/stream/job/reports.hpp"

namespace meander {

struct node_view {
  enum class liveness : std::uint8_t {
    up,
    /// A new controller has not had the time to hear from it. It keeps its work and gets no more.
    unheard,
    down,
  };

  node_info info;
  liveness state = liveness::down;
  /// Null unless it is up and has reported.
  const node_report* report = nullptr;
  /// The last report of its present or latest run, also when it is down. May be null.
  const node_report* last_report = nullptr;
  /// How many tasks of all running jobs it has.
  std::size_t load = 0;
  bool draining = false;
  /// Milliseconds since 1970.
  std::int64_t draining_since = 0;
};

/// The members of the cluster as the controller sees them at one moment.
struct cluster_state {
  std::map<node_id, node_view> nodes;
  node_id controller = 0;
  /// The component types that the controller has. May be null.
  const catalog* types = nullptr;

  bool is_up(node_id node) const { return state_of(node) == node_view::liveness::up; }
  bool is_down(node_id node) const { return state_of(node) == node_view::liveness::down; }

  bool is_draining(node_id node) const { return nodes.contains(node) && nodes.at(node).draining; }

  /// Whether it is up, but cannot use its disk.
  bool is_sick(node_id node) const {
    const auto found = nodes.find(node);
    return found != nodes.end() && found->second.report != nullptr &&
           !found->second.report->disk_trouble.empty();
  }

  node_view::liveness state_of(node_id node) const {
    const auto found = nodes.find(node);
    return found == nodes.end() ? node_view::liveness::down : found->second.state;
  }

  /// Empty if it is not a member.
  std::string name_of(node_id node) const {
    const auto found = nodes.find(node);
    return found == nodes.end() ? std::string() : found->second.info.name;
  }

  /// The current attempt's report, if there is one.
  const task_report* report_of(const task_id& id, const task_plan& task) const {
    const auto node = nodes.find(task.node);
    if (node == nodes.end() || node->second.report == nullptr) return nullptr;
    const auto found = node->second.report->tasks.find(id);
    const bool current = found != node->second.report->tasks.end() && found->second.attempt == task.attempt;
    return current ? &found->second : nullptr;
  }

  /// The most that the task is known to have done. While it is down or replays, that does not go back.
  const record_counts& counts_of(const task_id& id, const task_plan& task) const {
    const auto node = nodes.find(task.node);
    if (node == nodes.end() || node->second.last_report == nullptr) return task.counts;
    const auto found = node->second.last_report->tasks.find(id);
    const bool is_newer = found != node->second.last_report->tasks.end() &&
                          found->second.attempt == task.attempt && found->second.counts.in >= task.counts.in;
    return is_newer ? found->second.counts : task.counts;
  }

  /// The job's last step, once its leader reports that it has sealed it.
  std::optional<job_end> end_of(const job_record& job) const {
    const task_id leader = job.leader().task;
    const task_report* report = report_of(leader, job.task(leader));
    return report != nullptr ? report->end : std::nullopt;
  }
};

}  // namespace meander
