#pragma once

#include <optional>

#include "actors/engine/plan/job_graph.hpp"
#include "actors/stream/batch_sizer.hpp"

namespace meander {

/// Whether a job's output is the same wherever its steps begin. It is not if they decide how sources
/// interleave, when timers fire or what feedback meets, nor if a component sees whole steps. A live source's
/// steps depend on timing anyway.
bool has_free_steps(const job_graph& graph);

/// Bounds the steps of such a job in time. Barriers and adaptations wait for a step's end, so steps shrink
/// while they hold the source up for long. Each step costs a sync and wakes every task, so a repeatable
/// source's grow while they are very short.
class step_sizer {
 public:
  /// Without `may_grow`, the graph's `step_records` is the most.
  step_sizer(const job_graph& graph, bool may_grow);

  std::size_t limit() const { return limit_; }
  /// Called whenever the source has done all that it can, with whether a step waits for its consumers.
  void note_wait(bool is_held, instant now);
  /// For each step that is published.
  void note_step(std::size_t records, std::size_t bytes, instant now);

 private:
  struct sample {
    std::size_t records = 0;
    std::size_t bytes = 0;
    duration held{0};
    duration longest_held{0};
    instant begun{0};
  };

  void resize(instant now);

  std::size_t usual_;
  std::size_t most_;
  batch_sizer up_to_usual_;
  std::size_t limit_;
  /// Since the last decision.
  std::size_t steps_ = 0;
  sample sample_;
  std::optional<instant> held_since_;
};

}  // namespace meander
