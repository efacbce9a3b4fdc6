#pragma once

#include <cstdint>

#include "actors/engine/plan/job_graph.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// Whether every source is repeatable, in which case each step holds the next chunk of each.
bool in_lockstep(const job_graph& graph);

/// How large a source's chunks are, which depends on the job file alone, and when each is due.
class pace {
 public:
  pace(const job_graph& graph, std::uint16_t source);

  /// The most records in a chunk, counted from 0. May be none: in lockstep, a slow source sits out some of
  /// a faster one's steps.
  std::size_t limit(std::uint64_t chunk) const;
  /// The time between chunks. Zero without a `rate`.
  duration period() const { return period_; }

 private:
  double per_chunk_;
  duration period_{0};
};

}  // namespace meander
