#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include <meander/finite.hpp>

#include "actors/engine/plan/job_graph.hpp"
#include "actors/stream/lineage/stragglers.hpp"

namespace meander {

/// Does within a scan what the components of a `scan_path` will do: turns the source's rows into the times
/// that the last one assigns.
class rehearsal {
 public:
  /// The last components are replaced by `stand_ins`, and those before them run as they are.
  rehearsal(const job_graph& graph, std::span<const std::uint16_t> path,
            std::span<const scan_stage> stand_ins, date_order dates);

  /// This and add_times() return false if the times cannot be known.
  bool start(const task_context& context, bool is_at_first_record);
  bool may_block() const;
  /// Leaves only the places of the records that get a time, and those times. `time` is that of the last
  /// stand-in, if there is one. `known` keeps the watermarks on the way from making a record late.
  bool add_times(source_output& read, time_reader* time, const stragglers& known);
  /// Of all records so far. See finite_time.hpp.
  timestamp backdating() const { return backdating_; }

 private:
  struct stage {
    const graph_component& component;
    /// Null if the component runs as it is.
    const scan_stage* stand_in = nullptr;
    /// Which of its inputs the path is.
    std::uint16_t input = 0;
    task_context context{};
    std::unique_ptr<operation> code{};
    timestamp input_watermark = no_time;
    /// If it assigns times.
    timestamp watermark = no_time;
  };

  bool pass_all(source_output& read, timestamp ceiling);
  bool pass(stage& through, source_output& read, timestamp watermark);
  void trace_causes(const step_output& out, source_output& read) const;
  bool follow(stage& assigner, std::span<const timestamp> times, timestamp ceiling);
  void note_backdating(timestamp old_time, timestamp new_time);

  const job_graph& graph_;
  std::uint16_t source_;
  date_order dates_;
  /// The source comes first. An operation may refer to its stage.
  std::deque<stage> stages_;
  /// The sum of the stand-ins' delays.
  timestamp delay_ = 0;
  /// The latest event time so far, which no watermark has passed.
  timestamp newest_ = no_time;
  timestamp backdating_ = 0;
};

}  // namespace meander
