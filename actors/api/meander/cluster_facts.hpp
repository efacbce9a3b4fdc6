#pragma once

// What the monitors have measured, and where everything runs: plain data, which a test can fill in. Rates are
// per second, sizes are in bytes, and a share goes from 0 to 1.

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <meander/blueprint.hpp>

namespace meander {

/// One measurement, over the `seconds` that ended `at`.
struct timed_reading {
  timestamp at = 0;
  double seconds = 0;
};

struct task_reading : timed_reading {
  double records_in = 0;
  double records_out = 0;
  /// What its output would take on a link, from a sample.
  double bytes_out = 0;
  /// The shares of its time in which it worked, had a processor for that, and had no credit for its output.
  double busy = 0;
  double cpu = 0;
  double blocked = 0;
  /// The steps that its inputs have put out and it has not.
  double backlog = 0;
  /// The size of its latest checkpoint.
  double state_bytes = 0;
  /// From the sealing of a step to the end of this task's work on it.
  double latency_p50_ms = 0;
  double latency_p99_ms = 0;

  void serialize(auto& archive) {
    archive(at, seconds, records_in, records_out, bytes_out, busy, cpu, blocked, backlog, state_bytes,
            latency_p50_ms, latency_p99_ms);
  }
};

struct node_reading : timed_reading {
  /// The shares of its processors that the node's process used, and that anything else did.
  double own_load = 0;
  double foreign_load = 0;
  double memory_bytes = 0;
  double free_memory_bytes = 0;
  /// Of the file system that has its data folder.
  double disk_bytes = 0;
  double free_disk_bytes = 0;

  void serialize(auto& archive) {
    archive(at, seconds, own_load, foreign_load, memory_bytes, free_memory_bytes, disk_bytes,
            free_disk_bytes);
  }
};

struct link_reading : timed_reading {
  double bytes = 0;
  /// These two are 0 in a reading that has not measured them.
  double round_trip_ms = 0;
  /// The bytes per second that it carried while it had any to carry.
  double bandwidth = 0;

  void serialize(auto& archive) { archive(at, seconds, bytes, round_trip_ms, bandwidth); }
};

struct job_reading : timed_reading {
  /// What its sources put out, and what its sinks took.
  double records_in = 0;
  double records_out = 0;
  /// At its slowest sink.
  double latency_p50_ms = 0;
  double latency_p99_ms = 0;
  double step = 0;
  double stable_step = 0;
  double state_bytes = 0;
  double restarts = 0;
  std::vector<std::string> down_nodes;

  void serialize(auto& archive) {
    archive(at, seconds, records_in, records_out, latency_p50_ms, latency_p99_ms, step, stable_step,
            state_bytes, restarts, down_nodes);
  }
};

/// Readings, oldest first.
template <class Reading>
struct history {
  std::vector<Reading> readings;

  /// All zero if there is none.
  Reading latest() const { return readings.empty() ? Reading{} : readings.back(); }

  /// How much time the readings after `since` cover.
  double seconds(timestamp since = 0) const {
    double total = 0;
    for (auto each = readings.rbegin(); each != readings.rend() && each->at > since; ++each)
      total += each->seconds;
    return total;
  }

  /// The mean over time of the readings after `since`, or 0.
  double mean(double Reading::*field, timestamp since = 0) const {
    double total = 0;
    for (auto each = readings.rbegin(); each != readings.rend() && each->at > since; ++each)
      total += (*each).*field * each->seconds;
    return total == 0 ? 0 : total / seconds(since);
  }

  /// The median of the last `count` values other than 0, or 0.
  double typical(double Reading::*field, std::size_t count = 3) const {
    std::vector<double> values;
    for (auto each = readings.rbegin(); each != readings.rend() && values.size() < count; ++each) {
      if ((*each).*field != 0) values.push_back((*each).*field);
    }
    std::sort(values.begin(), values.end());
    return values.empty() ? 0 : values[values.size() / 2];
  }

  void serialize(auto& archive) { archive(readings); }
};

struct node_facts {
  std::string name;
  bool up = true;
  bool draining = false;
  std::map<std::string, std::string> labels;
  double cores = 1;
  /// Known only to policies, and only once the cluster has a broker.
  bool broker = false;
  std::vector<std::string> neighbours;
  double subscriptions = 0;
  meander::history<node_reading> history;

  /// Whether it can be given work.
  bool available() const { return up && !draining; }
  /// The median of the last three readings.
  double own_load() const;
  double foreign_load() const;

  void serialize(auto& archive) {
    archive(name, up, draining, labels, cores, broker, neighbours, subscriptions, history);
  }
};

/// One direction of a link.
struct link_facts {
  std::string from;
  std::string to;
  meander::history<link_reading> history;

  void serialize(auto& archive) { archive(from, to, history); }
};

struct hot_key {
  std::string key;
  /// Of the task's input.
  double share = 0;

  void serialize(auto& archive) { archive(key, share); }
};

struct task_facts {
  /// As `status` counts them, or `change::head`.
  std::uint16_t index = 0;
  /// Empty until it is placed.
  std::string node_name;
  /// Since it last started.
  meander::history<task_reading> history;
  /// Up to three keys that each have a twentieth of its input or more, the hottest first.
  std::vector<hot_key> hot_keys;

  void serialize(auto& archive) { archive(index, node_name, history, hot_keys); }
};

/// One of the operations of a stateless component.
struct operation_facts {
  std::string name;
  bool data_parallel = false;
  /// The workers that it starts with, or 0 for as many as there are, and the labels that their nodes need.
  std::uint16_t tasks = 0;
  std::map<std::string, std::string> required_labels;
  /// What one record has lately taken: to hand out, on the slowest of the `parts` workers that shared it, and
  /// to collect. 0 until it has run.
  double emit_seconds = 0;
  double work_seconds = 0;
  double collect_seconds = 0;
  std::uint16_t parts = 1;

  void serialize(auto& archive) {
    archive(name, data_parallel, tasks, required_labels, emit_seconds, work_seconds, collect_seconds, parts);
  }
};

struct component_facts {
  std::string name;
  std::string type;
  meander::structure structure = structure::stateless;
  std::vector<std::string> inputs;
  bool sink = false;
  /// It cannot leave its node.
  bool pinned = false;
  /// Whether a parallel split or merge is possible.
  bool scalable = true;
  /// How many tasks in a row do the same work.
  std::uint16_t copies = 1;
  /// For a source: its `rate`, or 0.
  double rate = 0;
  /// The nodes that are up and have its labels and plug-ins.
  std::vector<std::string> fit_nodes;
  /// Its workers, if it has a head.
  std::vector<task_facts> tasks;
  std::optional<task_facts> head;
  std::vector<operation_facts> operations;
  /// The one of those that it runs.
  std::string operation;

  /// The sum of its tasks' means.
  double total(double task_reading::*field, timestamp since = 0) const;

  void serialize(auto& archive) {
    archive(name, type, structure, inputs, sink, pinned, scalable, copies, rate, fit_nodes, tasks, head,
            operations, operation);
  }
};

struct job_facts {
  std::string name;
  /// Each after its inputs, feedback aside.
  std::vector<component_facts> components;
  /// An adaptation is under way or queued.
  bool adapting = false;
  /// When the last adaptation ended, and how long it took. 0 if there was none.
  timestamp adapted_at = 0;
  double adaptation_seconds = 0;
  /// When the stable step last rose, or the job began. A rollback does the work since then again.
  timestamp stable_at = 0;
  /// The component whose busiest task is the busiest of all, if that works at least half of the time.
  std::string bottleneck;
  meander::history<job_reading> history;

  void serialize(auto& archive) {
    archive(name, components, adapting, adapted_at, adaptation_seconds, stable_at, bottleneck, history);
  }
};

struct cluster_facts {
  timestamp now = 0;
  /// By name.
  std::vector<node_facts> nodes;
  std::vector<link_facts> links;
  /// Those that run.
  std::vector<job_facts> jobs;

  void serialize(auto& archive) { archive(now, nodes, links, jobs); }
};

}  // namespace meander
