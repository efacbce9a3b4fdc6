#pragma once

// What every kind of task says and is told, apart from its streams, log and checkpoints.

#include <cstdint>
#include <string>
#include <vector>

#include <meander/cluster_facts.hpp>

#include "actors/runtime/address.hpp"
#include "actors/stream/steps.hpp"
#include "storage/base/clock.hpp"

namespace meander {

struct task_summary {
  task_id id;
  std::uint32_t attempt = 0;
  task_reading reading;
  std::vector<hot_key> hot_keys;
  /// A source's `rate`, or 0.
  double rate = 0;

  void serialize(auto& archive) { archive(id, attempt, reading, hot_keys, rate); }
};

namespace msg {

/// What a task other than a source asks of the leader.
struct step_request {
  /// A step at this clock time.
  timestamp wake_at = end_of_time;
  /// For a task whose log is half full, or a component that has asked for an adaptation.
  bool barrier = false;
  /// For a task whose log or spool is full.
  bool no_input = false;
  /// For a task that holds feedback or a spool: the last step that it is through with, and the step up to
  /// which it needs more that are not blank, with or without new input.
  step_number settled = 0;
  step_number needs_through = 0;

  bool operator==(const step_request&) const = default;
  void serialize(auto& archive) { archive(wake_at, barrier, no_input, settled, needs_through); }
};

/// Asks for a task's records, up to `budget_bytes` of them until it is asked again.
struct tap {
  std::uint64_t budget_bytes = 0;

  void serialize(auto& archive) { archive(budget_bytes); }
};

struct tapped {
  std::string lines;
  std::uint64_t skipped = 0;

  void serialize(auto& archive) { archive(lines, skipped); }
};

// The rest never leave their node.

/// From a task to itself, so that it reads its mail in the middle of a step.
struct go_on {};

struct input_checked {
  /// Why an adaptation does not fit a source's files; empty if it does.
  std::string misfit;
  /// See adaptation_report::fields.
  std::vector<std::string> fields;
};

/// Asks a task for its task_summary, or the controller for a briefing.
struct inquiry {
  instant asked_at{0};
};

}  // namespace msg
}  // namespace meander
