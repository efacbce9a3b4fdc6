#pragma once

// What the head of a parallel module measures and predicts.

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <meander/step.hpp>

namespace meander {

/// What one record has lately cost an operation. All zero if it has finished none.
struct work_times {
  /// To emit or scatter it, the way to the worker included.
  std::chrono::nanoseconds emit{0};
  /// On its worker, or on the slowest of its parts' workers.
  std::chrono::nanoseconds work{0};
  /// To collect or gather the result.
  std::chrono::nanoseconds collect{0};
  /// Over how many workers a record was spread.
  std::uint16_t parts = 1;

  void serialize(auto& archive) { archive(emit, work, collect, parts); }
};

/// What the cost models say of a switch.
struct switch_costs {
  /// How long the old operation takes to finish what it holds.
  std::chrono::microseconds rollforward{0};
  /// How long the new one takes to do again the `lost` records that a rollback throws away.
  std::chrono::microseconds rollback{0};
  std::uint64_t lost = 0;

  bool operator==(const switch_costs&) const = default;
  void serialize(auto& archive) { archive(rollforward, rollback, lost); }
};

/// How a switch went.
struct switch_outcome {
  bool rolled_back = false;
  std::chrono::microseconds predicted{0};
  std::chrono::microseconds measured{0};
  /// The records that were worked on again.
  std::uint64_t redone = 0;

  bool operator==(const switch_outcome&) const = default;
  void serialize(auto& archive) { archive(rolled_back, predicted, measured, redone); }
};

struct module_report {
  /// By a worker's serial: the records that it has taken and given in this attempt of the head.
  std::map<std::uint32_t, std::pair<std::uint64_t, std::uint64_t>> worked;
  /// By operation.
  std::vector<work_times> times;
  /// The records taken in and not finished.
  std::uint64_t backlog = 0;
  /// The control logic's latest request, under a token by which the controller queues it once.
  std::uint64_t request_token = 0;
  control_event request;

  void serialize(auto& archive) { archive(worked, times, backlog, request_token, request); }
};

}  // namespace meander
