#pragma once

#include <deque>
#include <map>
#include <memory>

#include "actors/farm/farm_messages.hpp"
#include "actors/stream/task/worker_pool.hpp"

namespace meander {

/// The steps that a module has taken in and not yet done with: their records, the results so far, and the
/// vector clock. It turns results into the module's steps.
///
/// An ordered step is sealed when all its records have results. An unordered one may be sealed early, and the
/// rest of its results then go out with later steps. They never pass a barrier, so no checkpoint has a record
/// in work.
///
/// A fragment counts as a step of its own here, so the numbers may run ahead of the job's. Those of a head
/// that logs its clock do not, since it gathers each step.
class collector {
 public:
  struct open_step {
    step_work work;
    /// The graph whose options apply to it.
    std::shared_ptr<const job_graph> settings;
    step_number number_in_job = 0;
    partial_map partials;
    /// By first row: the results that are not yet sealed, with causes that count from that row.
    std::map<std::uint32_t, std::pair<row_range, step_output>> results;
  };

  using sealed = worker_pool::sealed;

  explicit collector(std::uint16_t component) : component_(component) {}

  /// Returns the number that it gives the step.
  step_number admit(step_work work, std::shared_ptr<const job_graph> settings);
  /// For a step that an earlier attempt has sealed. Only the records that `logged` lacks are worked on.
  void admit_sealed(step_work work, std::shared_ptr<const job_graph> settings, const vector_clock& logged);
  /// The step must be open.
  open_step& step(step_number number) { return steps_[number - steps_.front().work.header.step]; }

  /// The earliest records that have no result and no worker.
  std::optional<input_range> waiting() const { return waiting_.front(); }
  void hand_out(const input_range& some) { waiting_.remove(some); }
  void take_back(const input_range& some) { waiting_.add(some); }
  void collect(const input_range& some, step_output result);

  /// The records after the maximum contiguous id that have a result.
  std::uint64_t finished_after_gap() const;
  /// Forgets those results, sealed or not. No record may be out with a worker.
  void roll_back_to_gap();

  const vector_clock& clock() const { return clock_; }
  bool can_seal() const;
  sealed seal(task_progress& progress);
  /// It has results, and no step to put them in.
  bool needs_step() const { return unsealed_ == 0 && has_results(); }

  /// Nothing but a step is needed for the oldest open one to close.
  bool can_close_oldest() const {
    return needs_step() && clock_.is_whole_through(steps_.front().work.header.step);
  }
  std::size_t open_steps() const { return steps_.size(); }
  std::size_t open_bytes() const;
  /// The watermark of its input so far, if it has an open step.
  std::optional<timestamp> watermark() const;

 private:
  bool has_results() const;
  input_set after_gap() const;
  port_batches stamp(open_step& from, task_progress& progress, std::vector<control_event>& events);
  void close_finished();

  std::uint16_t component_;
  /// Without gaps. The last `unsealed_` of them have no position yet.
  std::deque<open_step> steps_;
  std::size_t unsealed_ = 0;
  step_number last_number_ = 0;
  vector_clock clock_;
  input_set waiting_;
};

}  // namespace meander
