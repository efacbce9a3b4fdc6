#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/engine/plan/job_graph.hpp"
#include "actors/engine/vector/partition.hpp"
#include "actors/runtime/net/node_info.hpp"
#include "actors/stream/lineage/counts.hpp"
#include "storage/log/step_log.hpp"

namespace meander {

using node_set = std::set<node_id>;

inline bool covers(const node_set& all, const node_set& some) {
  return std::includes(all.begin(), all.end(), some.begin(), some.end());
}

/// Who may write an origin's log, and who has it.
struct log_plan {
  /// Rises whenever the origin or its replicas change, or one of those starts again.
  std::uint64_t epoch = 0;
  /// A new owner serves only once this equals `epoch`.
  std::uint64_t recorded_epoch = 0;
  /// All but `spares` of these have each acknowledged entry. None if there is no entry after the stable step.
  node_set holders;
  std::uint16_t spares = 0;

  void serialize(auto& archive) { archive(epoch, recorded_epoch, holders, spares); }
};

struct task_plan {
  std::uint32_t serial = 0;
  meander::share share;
  /// It catches up beside the tasks that it is to replace, and nobody takes its output yet.
  bool standby = false;
  node_id node = 0;  ///< 0 until it is placed.
  std::uint64_t boot = 0;
  /// Rises each time that the task is started. Reports from an earlier attempt count for nothing.
  std::uint32_t attempt = 0;
  std::uint32_t restarts = 0;
  /// The `replicas` nodes, its own among them, to which it writes checkpoints and its origin log.
  /// Any beyond that number are spares, for which an origin does not wait.
  node_set replica_nodes;
  log_plan log;
  /// Why its last attempt could not go on, until an attempt gets past `trouble_step`.
  std::string trouble;
  step_number trouble_step = 0;
  /// As last reported when the record was written.
  record_counts counts;
  /// Its counts at the stable step, if it was a standby then. That checkpoint is of the old layout, which
  /// divides the counts otherwise than this task's living siblings have.
  std::optional<record_counts> stable_counts;

  void serialize(auto& archive) {
    archive(serial, share, standby, node, boot, attempt, restarts, replica_nodes, log, trouble, trouble_step,
            counts, stable_counts);
  }
};

/// A worker keeps nothing, so one that is lost is not started again: another, with a new serial, takes its
/// place.
struct worker_plan : task_plan {
  std::uint16_t operation = 0;
  /// It gets no more work, and goes once it has finished what it holds.
  bool retiring = false;

  void serialize(auto& archive) {
    archive(serial, node, boot, attempt, restarts, counts, operation, retiring);
  }
};

/// What the controller needs to know of a component's options.
struct component_outline {
  /// Empty for a component that was removed. It keeps its place, since components are known by number.
  std::string name;
  std::string type;
  meander::structure structure = structure::stateless;
  bool sink = false;
  /// It makes choices, so each of its tasks has a replicated log: a source, or a component that is not
  /// repeatable.
  bool origin = false;
  /// It takes a feedback input.
  bool closes_loop = false;
  bool pinned = false;
  std::vector<std::string> inputs;
  std::string record_type;
  std::string state_layout;
  std::vector<std::string> reads;
  std::vector<std::string> writes;

  bool operator==(const component_outline&) const = default;
  void serialize(auto& archive) {
    archive(name, type, structure, sink, origin, closes_loop, pinned, inputs, record_type, state_layout,
            reads, writes);
  }
};

struct component_plan : component_outline {
  /// Whether a new operation can go on from the state of one with other options.
  bool takes_settings = false;
  /// The node on which each task starts, and where a pinned one stays. Empty for any.
  std::vector<std::string> homes;
  /// It is pinned to the node at which the job was submitted, for want of a `node` option.
  bool home_by_default = false;
  std::map<std::string, std::string> required_labels;
  /// The first generation whose checkpoints and log entries it may use.
  std::uint32_t state_since = 0;
  /// The adaptation that grew it as part of a branch, if one did, and the component that it split.
  std::uint64_t branch = 0;
  std::string branch_of;
  /// How many tasks do the work of each share. Two race; three vote.
  std::uint16_t copies = 1;
  /// By share, with the copies of a share together, and then any standbys.
  std::vector<task_plan> tasks;

  /// Empty unless it can have workers. It then has one task, the head, which without any works by itself.
  std::vector<graph_operation> operations;
  std::uint16_t operation = 0;
  /// It declares its operations, and so always has workers.
  bool is_module = false;
  /// Those that are retiring come last.
  std::vector<worker_plan> workers;
  /// Of the last request of its control logic that was taken up.
  std::uint64_t request_token = 0;

  /// Whether it takes workers to run as this many tasks, rather than a head that works by itself.
  bool needs_workers(std::size_t total) const {
    if (operations.empty()) return false;
    const graph_operation& first = operations.front();
    return total > 1 || is_module || !first.required_labels.empty() ||
           (!first.nodes.empty() && first.nodes != homes);
  }
  std::size_t degree() const { return std::ranges::count(workers, false, &worker_plan::retiring); }

  std::string log_name(const task_plan& task) const { return name + "/" + std::to_string(task.share.part); }

  void serialize(auto& archive) {
    component_outline::serialize(archive);
    archive(takes_settings, homes, home_by_default, required_labels, state_since, branch, branch_of, copies,
            tasks, operations, operation, is_module, workers, request_token);
  }
};

}  // namespace meander
