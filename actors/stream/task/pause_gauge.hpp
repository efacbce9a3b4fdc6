#pragma once

#include <optional>
#include <utility>

#include "actors/stream/job/job_record.hpp"
#include "actors/stream/steps.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// Measures how long an adaptation keeps a task from its steps.
///
/// At a sink, the pause is how much longer a step took to come than the leader took to seal it. That misses
/// a leader that is itself being moved, so a moved task counts the time until it is back in step.
class pause_gauge {
 public:
  pause_gauge(const job_record& plan, bool is_sink, instant now) : is_sink_(is_sink) {
    if (plan.adapting && plan.adapting->committed()) moved_at_ = now;
  }

  void follow(const job_record& plan) {
    if (!plan.adapting) moved_at_.reset();
  }

  /// Takes each step as it is published, and returns the pause before it. Zero or less for none.
  duration note_step(const job_record& plan, const step_header& header, instant now) {
    const auto before = std::exchange(last_step_, std::pair(now, header.clock));
    if (!plan.adapting) return {};
    if (moved_at_ && header.barrier_request >= plan.barrier_request)
      return now - *std::exchange(moved_at_, std::nullopt);
    if (!before || !is_sink_) return {};
    const duration sealed_apart = std::chrono::milliseconds(header.clock - before->second);
    return now - before->first - sealed_apart;
  }

 private:
  bool is_sink_;
  /// When the last step was published, and its clock.
  std::optional<std::pair<instant, timestamp>> last_step_;
  /// Set if an adaptation has started this task in place of one that it stopped, until it has caught up.
  std::optional<instant> moved_at_;
};

}  // namespace meander
