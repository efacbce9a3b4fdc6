#pragma once

// Turns what component code put out into batches: gives each record its lineage, moves the watermark,
// applies `on_error` and counts.

#include <cstdint>
#include <span>

#include "actors/engine/plan/job_graph.hpp"
#include "actors/engine/vector/batch.hpp"
#include "actors/stream/lineage/counts.hpp"
#include "actors/stream/lineage/scan_summary.hpp"

namespace meander {

/// What the runtime remembers of a task from step to step.
struct task_progress {
  record_counts counts;
  /// The watermark of the task's inputs, and of its output. They differ where event time is assigned.
  timestamp input_watermark = no_time;
  timestamp watermark = no_time;
  /// For a source: the last place that it has read. For a sequential task: its latest time, less `no_time`.
  std::uint64_t place = 0;
  /// No scan has said how far the watermark may rise after the last record that got a time. Not saved.
  bool lacks_ceiling = false;

  void serialize(auto& archive) { archive(counts, input_watermark, watermark, place); }
};

/// A watermark once it is set back to `time`. That of a stream that has ended stays.
constexpr timestamp set_back_to(timestamp time, timestamp watermark) {
  return watermark != end_of_time && time < watermark ? time : watermark;
}

/// Under `on_error: skip`, a task makes dead letters of this many rejections, and only counts the rest.
inline constexpr std::uint64_t most_skipped_letters = 10'000;

/// Stamping throws `fatal_error` for a rejection under `on_error: fail`, and for output that breaks the
/// rules of <meander/step.hpp>.
class lineage_builder {
 public:
  /// `scans` are those of the input.
  lineage_builder(const job_graph& graph, std::uint16_t component, scan_summary scans = {})
      : graph_(graph), index_(component), component_(graph.components.at(component)), scans_(scans) {}

  /// `clock` is what `max_ahead` counts from.
  port_batches stamp(source_output read, task_progress& progress, timestamp clock = 0) const;
  /// `in` views `input`.
  port_batches stamp(const batch& input, const step_input& in, step_output out,
                     task_progress& progress) const;
  /// The two halves of that, for a step whose output comes in several portions.
  void count_input(const batch& input, std::size_t first_row, std::size_t end_row,
                   task_progress& progress) const;
  port_batches stamp_output(const batch& input, const step_input& in, step_output out,
                            task_progress& progress) const;

 private:
  batch seal(records_ptr rows, std::shared_ptr<const lineage> columns, task_progress& progress) const;
  void assign_times(std::vector<timestamp> times, timestamp clock, lineage& columns,
                    task_progress& progress) const;
  /// Returns whether it gets a dead letter.
  bool count_rejection(std::uint64_t origin, const std::string& reason, task_progress& progress,
                       const std::string& where = {}) const;
  batch reject(const batch& input, const step_input& in, const step_output& out,
               task_progress& progress) const;
  batch set_aside_late(const batch& input, const step_input& in, const step_output& out,
                       task_progress& progress) const;

  const job_graph& graph_;
  std::uint16_t index_;
  const graph_component& component_;
  scan_summary scans_;
};

}  // namespace meander
