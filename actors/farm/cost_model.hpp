#pragma once

// The cost of a switch, after section IV of the ASSISTANT paper. The paper has two records at each worker,
// one in work and one waiting; here the real queues take the place of that 2.

#include <cstdint>

#include "actors/stream/job/module_report.hpp"

namespace meander {

struct operation_load {
  bool data_parallel = false;
  std::size_t workers = 1;
  work_times times;
  /// The records that its workers hold, in all and at the busiest.
  std::uint64_t held = 0;
  std::uint64_t deepest = 0;
};

/// How long the operation may take to finish what it holds.
std::chrono::nanoseconds rollforward_bound(const operation_load& old);

/// How long `next` takes over records that `old` has lost. If it has never run, it is taken to need as much
/// work for a record as `old`.
std::chrono::nanoseconds redo_time(std::uint64_t lost, const operation_load& old, operation_load next);

/// `finished` is the number of results that a rollback would throw away besides the records held.
switch_costs predict_switch(const operation_load& old, const operation_load& next, std::uint64_t finished);

/// Moves an estimate up to a sample at once, and down slowly, since the models give bounds.
void note_time(std::chrono::nanoseconds& estimate, std::chrono::nanoseconds sample);

}  // namespace meander
