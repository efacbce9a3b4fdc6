#pragma once

// What `meander status` shows.

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <meander/step.hpp>

#include "actors/stream/job/module_report.hpp"
#include "actors/stream/lineage/counts.hpp"
#include "storage/log/step_log.hpp"

namespace meander {

enum class job_state : std::uint8_t { running, waiting, stopped, finished, failed, cancelled };

inline std::string to_string(job_state state) {
  constexpr std::array names{"running", "waiting", "stopped", "finished", "failed", "cancelled"};
  return names.at(static_cast<std::size_t>(state));
}

inline bool has_ended(job_state state) {
  return state != job_state::running && state != job_state::waiting;
}

/// One line of `meander history`.
struct adaptation_entry {
  enum class outcome : std::uint8_t {
    queued,
    running,
    committed,
    refused,  ///< It was never begun, or a component said no.
    aborted,
    advised,  ///< A policy with `advise: true` proposed it.
    noted,    ///< No adaptation, but something that a policy reports, or that happened to one.
  };

  /// Rises within a job.
  std::uint64_t aid = 0;
  std::string what;  ///< Such as "split weekly to 4 tasks".
  std::string who;
  std::string why;
  outcome state = outcome::queued;
  /// How far it has come, or why it was refused or aborted.
  std::string detail;
  /// Milliseconds since 1970, when it was asked for.
  std::int64_t asked_at = 0;
  /// From its beginning to its end.
  std::chrono::milliseconds took{0};
  /// The longest that a sink went without a step meanwhile.
  std::chrono::microseconds pause{0};
  /// Of a switch between operations.
  std::optional<switch_outcome> switched;

  bool has_ended() const { return state > outcome::running; }
  /// It is a line of the history, but no adaptation.
  bool is_note() const { return state > outcome::aborted; }
  bool is_past_adaptation() const { return has_ended() && !is_note(); }
  void serialize(auto& archive) {
    archive(aid, what, who, why, state, detail, asked_at, took, pause, switched);
  }
};

/// How far event time has come in a running task, or in the slowest task of a component.
struct time_status {
  /// None before the first record with a time, and after the end of the input.
  std::optional<timestamp> watermark;
  /// The last time that lay more than `max_ahead` ahead of the clock, since the task started.
  std::optional<timestamp> too_far_ahead;

  void serialize(auto& archive) { archive(watermark, too_far_ahead); }
};

struct task_status {
  std::string node;  ///< Empty until it is placed.
  std::uint32_t restarts = 0;
  record_counts counts;

  void serialize(auto& archive) { archive(node, restarts, counts); }
};

struct component_status {
  std::string name;
  std::string type;
  /// "source", "stateless", "keyed" or "sequential"; with workers, the name of the operation that they run.
  std::string operation;
  bool sink = false;
  std::vector<task_status> tasks;
  /// How many tasks in a row do the same work: more than 1 after a redundant split.
  std::uint16_t copies = 1;
  /// If its tasks are workers: the node of its head, and the operations among which it can switch.
  std::string head;
  std::vector<std::string> operations;
  std::vector<std::string> inputs;
  time_status time;
  /// How many of its late and bad records the stable checkpoint keeps.
  std::uint64_t kept_rejects = 0;

  record_counts total() const {
    record_counts sum;
    for (std::size_t task = 0; task < tasks.size(); task += copies) sum += tasks[task].counts;
    return sum;
  }
  void serialize(auto& archive) {
    archive(name, type, operation, sink, tasks, copies, head, operations, inputs, time, kept_rejects);
  }
};

struct policy_status {
  std::string name;
  std::string type;
  bool advises = false;
  bool disabled = false;
  std::uint32_t restarts = 0;
  /// Its last report, piece of advice or failure.
  std::string note;

  void serialize(auto& archive) { archive(name, type, advises, disabled, restarts, note); }
};

struct job_status {
  std::string name;
  job_state state = job_state::running;
  /// Why it waits or failed, or why a resume was refused and left it stopped.
  std::string reason;
  /// It waits because a disk or a component is out of order, rather than for a node.
  bool faulty = false;
  /// Every task has taken up its state since the job was last submitted.
  bool started = false;
  std::uint16_t replicas = 1;
  /// The fewest live nodes that hold any part of the stable checkpoint.
  std::uint16_t copies = 0;
  step_number step = 0;
  step_number stable_step = 0;
  std::vector<component_status> components;
  std::vector<std::string> single_points_of_failure;
  /// The latest adaptations, and those that are queued, by rising AID.
  std::vector<adaptation_entry> history;
  std::vector<policy_status> policies;
  /// Its incarnation and generation. No counter falls while they stay the same.
  std::pair<std::uint64_t, std::uint32_t> run;

  void serialize(auto& archive) {
    archive(name, state, reason, faulty, started, replicas, copies, step, stable_step, components,
            single_points_of_failure, history, policies, run);
  }
};

struct node_status {
  std::string name;
  bool up = false;
  std::string address;
  std::map<std::string, std::string> labels;
  std::string trouble;  ///< What is wrong with its disk, if anything.

  /// It is given no new work, and its tasks and copies move to other nodes.
  bool draining = false;
  /// Of a draining node: what has yet to leave it, and what cannot, each with the reason.
  std::vector<std::string> remaining;
  std::vector<std::string> stuck;
  /// "voter" or "standby", if it has a copy of the store.
  std::string store;

  void serialize(auto& archive) {
    archive(name, up, address, labels, trouble, draining, remaining, stuck, store);
  }
};

struct cluster_status {
  std::string controller;
  std::string store_trouble;  ///< Why the controller cannot use the store, if it cannot.
  std::vector<node_status> nodes;
  std::vector<job_status> jobs;
  std::vector<std::string> single_points_of_failure;

  /// Null if there is no such job.
  const job_status* job(std::string_view name) const {
    for (const auto& each : jobs) {
      if (each.name == name) return &each;
    }
    return nullptr;
  }
  void serialize(auto& archive) { archive(controller, store_trouble, nodes, jobs, single_points_of_failure); }
};

}  // namespace meander
