#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "actors/runtime/message_sender.hpp"
#include "actors/stream/job/reports.hpp"
#include "actors/stream/task/vector_clock.hpp"

namespace meander {

/// A task's workers, as the task sees them: it admits steps, and seals them once their records have results.
/// `module_head` is the implementation.
class worker_pool {
 public:
  /// Given the task's own way to send.
  using factory = std::function<std::unique_ptr<worker_pool>(message_sender&)>;

  struct sealed {
    position output;
    std::vector<control_event> events;
    /// Of the steps up to this one.
    vector_clock clock;
  };

  virtual ~worker_pool() = default;

  virtual void follow(const job_record& plan) = 0;
  /// Takes any message, and acts on those that concern it.
  virtual void receive(const address& from, message& content) = 0;
  virtual void supply() = 0;
  /// Watches a switch and runs the control logic. Returns when it next wants to be called.
  virtual std::optional<instant> advance(const graph_component& component) = 0;
  virtual void report(task_report& into) const = 0;
  virtual const std::optional<failure>& failed() const = 0;

  /// To the farthest worker.
  virtual duration round_trip() const = 0;
  /// Otherwise the task processes its steps by itself.
  virtual bool is_in_use() const = 0;
  virtual bool wants_input() const = 0;
  /// Rejects at once what is too large for a worker.
  virtual void admit(step_work work, std::shared_ptr<const job_graph> settings) = 0;
  /// For a step that an earlier attempt has sealed. Only the records that `logged` lacks are worked on.
  virtual void admit_sealed(step_work work, std::shared_ptr<const job_graph> settings,
                            const vector_clock& logged) = 0;

  virtual std::size_t open_steps() const = 0;
  /// The watermark of its input so far, if it has an open step.
  virtual std::optional<timestamp> watermark() const = 0;
  /// It has results, and no step to put them in.
  virtual bool needs_step() const = 0;
  virtual bool can_seal() const = 0;
  virtual sealed seal(task_progress& progress) = 0;
};

}  // namespace meander
