#pragma once

// A join must keep one input's records until the other input reaches their time. To bound them, the sources
// that lead into a join are aligned: each step's header names the horizon, which is their lowest watermark,
// and a source that is too far beyond it seals the step empty. The slowest source is never held back.

#include <cstdint>
#include <deque>

#include "actors/stream/steps.hpp"

namespace meander {

/// One source's part in alignment.
class alignment {
 public:
  /// How many records a source may be ahead, in a job with a live source. Among repeatable sources alone it
  /// is one chunk, which follows from the watermarks and so is the same in every run.
  static constexpr std::uint64_t live_lead_records = 65'536;

  alignment(const job_graph& graph, std::uint16_t source);

  /// Requires that `sealed` never goes back, unless start_over() was called since.
  source_alignment stance_after(const source_progress& sealed);
  void start_over() {
    recent_.clear();
    needs_ = no_time;
  }

 private:
  struct milestone {
    std::uint64_t records;
    timestamp watermark;
  };

  bool takes_part_;
  std::uint64_t lead_records_;
  /// Where the watermark rose, within the last `lead_records_`.
  std::deque<milestone> recent_;
  timestamp needs_ = no_time;
};

}  // namespace meander
