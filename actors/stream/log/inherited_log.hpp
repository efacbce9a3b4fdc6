#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "actors/stream/job/job_record.hpp"
#include "actors/stream/log/origin_log.hpp"
#include "actors/stream/steps.hpp"

namespace meander {

/// What a starting source makes of the entries in its log after the stable step.
struct inherited_log {
  /// Steps of this generation, to be put out again exactly as they were.
  std::deque<sealed_step> replay;
  /// Records that a live source acknowledged in an earlier generation, whose steps are void. They go into
  /// the first new step, and until then stay in the log, in that step's place.
  std::optional<chunk> carried;
  origin_log::adoption adoption;
};

/// `stable` is the source's progress at the stable step. A temporary copy passes `whole` to get the first
/// step too, which an owner seals afresh for as long as it is not stable.
result<inherited_log> inherit_log(const std::vector<log_entry>& entries, const job_record& plan,
                                  const component_plan& source, const blueprint& design,
                                  const source_progress& stable, bool whole);

}  // namespace meander
