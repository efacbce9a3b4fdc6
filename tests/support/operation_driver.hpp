#pragma once

// Runs one task of a component without the runtime. Unlike the installed test_component, it takes whole
// batches, and shows a step's causes and timers and the saved segments.

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <meander/blueprint.hpp>
#include <meander/detail/key_summary.hpp>

#include "actors/simulation/kit/segment_chains.hpp"
#include "tests/support/json_options.hpp"
#include "tests/support/tables.hpp"

namespace meander::test {

/// Configures a component named "it", in the folder "/job".
inline blueprint configure(const component_type& type, std::string_view json_options,
                           std::vector<stream_facts> inputs = {stream_facts{}}, files* node_files = nullptr) {
  return type.configure({"it", options_of(json_options), std::move(inputs), "/job", node_files});
}

inline std::size_t bytes_in(const segment_chains& saved) {
  std::size_t total = 0;
  for (const auto& [group, chain] : saved.chains) {
    for (const auto& segment : chain) total += segment.size();
  }
  return total;
}

/// What a test says of one step. A watermark or clock that would go back stays where it was.
struct test_step {
  records_ptr rows;
  std::vector<timestamp> times;
  timestamp watermark = no_time;
  std::vector<timestamp> row_watermarks;
  std::vector<std::uint16_t> inputs;
  timestamp clock = 0;
};

class operation_driver {
 public:
  explicit operation_driver(blueprint plan, task_context context = {.job = "test", .component = "it"})
      : plan_(std::move(plan)), context_(std::move(context)) {
    restart();
  }
  operation_driver(const operation_driver&) = delete;  // The operation may refer to context_.
  operation_driver& operator=(const operation_driver&) = delete;

  const blueprint& plan() const { return plan_; }
  operation& task() { return *task_; }
  segment_chains& saved() { return saved_; }

  step_output process(test_step step) {
    const std::size_t size = step.rows ? step.rows->size() : 0;
    std::vector<std::uint64_t> origins(size);
    for (auto& origin : origins) origin = ++now_.records;
    step.row_watermarks.resize(step.times.size(), no_time);
    const timestamp previous = std::exchange(now_.watermark, std::max(now_.watermark, step.watermark));
    now_.clock = std::max(now_.clock, step.clock);

    step_output out;
    task_->process({size > 0 ? step.rows : nullptr, step.times, step.row_watermarks, step.inputs, origins,
                    previous, now_.watermark, now_.clock},
                   out);
    return out;
  }
  step_output process(std::string_view json_lines) { return process({.rows = table_of(json_lines)}); }
  void set_watermark_back(timestamp time) { now_.watermark = time; }
  /// The step in which the input ends.
  step_output finish() { return process({.watermark = end_of_time}); }

  void save() {
    task_->save(saved_);
    when_saved_ = now_;
    if (const auto* keys = dynamic_cast<detail::key_summary_holder*>(task_.get()))
      saved_keys_ = keys->key_summary();
  }

  /// Replaces the operation by a new one that has what was last saved, as after a crash.
  void restart() {
    task_.reset();
    task_ = plan_.make(context_);
    saved_.restore_into(*task_);
    if (auto* keys = dynamic_cast<detail::key_summary_holder*>(task_.get()))
      keys->merge_key_summary(saved_keys_);
    now_ = when_saved_;
    task_->start();
  }

  /// Replaces the operation by one of `next`, which takes over its state, as when options are set.
  void set(blueprint next) {
    const auto previous = std::exchange(task_, next.make(context_));
    if (next.inherits_state) {
      task_->inherit(*previous);
    } else {
      segment_chains carried;
      previous->save(carried);
      carried.restore_into(*task_);
    }
    plan_ = std::move(next);
    task_->start();
  }

 private:
  struct progress {
    timestamp watermark = no_time;
    timestamp clock = 0;
    std::uint64_t records = 0;
  };

  blueprint plan_;
  task_context context_;
  std::unique_ptr<operation> task_;
  segment_chains saved_;
  std::string saved_keys_;
  progress now_;
  progress when_saved_;
};

}  // namespace meander::test
