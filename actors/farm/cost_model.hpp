#pragma once

// The cost of a switch, after section IV of the ASSISTANT paper. The paper bounds a rollforward by two whole
// records at each worker. Here the real queues, less the work already done, make a prediction of that bound.

#include <cstdint>
#include <vector>

#include "actors/stream/job/module_report.hpp"

namespace meander {

/// One order in work and one waiting hide the way to a worker and back.
inline constexpr std::size_t orders_for_each_worker = 2;

/// What one worker of a farm holds, or the whole team of a data-parallel operation.
struct work_queue {
  struct order {
    std::int64_t records = 0;
    std::chrono::nanoseconds since_sent{0};
  };

  std::chrono::nanoseconds since_last_result{0};
  /// The oldest first.
  std::vector<order> orders;
};

struct operation_load {
  bool data_parallel = false;
  std::size_t workers = 1;
  work_times times;
  std::vector<work_queue> queues;
};

/// How long the operation takes to finish what it holds.
std::chrono::nanoseconds rollforward_time(const operation_load& old);

/// How long `next` takes over records that `old` has lost. If it has never run, it is taken to need as much
/// work for a record as `old`.
std::chrono::nanoseconds redo_time(std::uint64_t lost, const operation_load& old, operation_load next);

/// `finished` is the number of results that a rollback would throw away besides the records held.
switch_costs predict_switch(const operation_load& old, const operation_load& next, std::uint64_t finished);

/// Moves an estimate up to a sample at once and down slowly, so that slow records soon get small chunks.
void note_peak(std::chrono::nanoseconds& estimate, std::chrono::nanoseconds sample);

/// Keeps a moving average. An estimate of zero has had no sample yet.
void note_mean(std::chrono::nanoseconds& estimate, std::chrono::nanoseconds sample);

}  // namespace meander
