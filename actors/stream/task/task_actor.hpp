#pragma once

#include <optional>
#include <vector>

#include "actors/runtime/actor.hpp"
#include "actors/stream/checkpoint/checkpoint_loader.hpp"
#include "actors/stream/checkpoint/checkpointer.hpp"
#include "actors/stream/checkpoint/kept_rejects.hpp"
#include "actors/stream/exchange/distance.hpp"
#include "actors/stream/exchange/publisher.hpp"
#include "actors/stream/log/origin_log.hpp"
#include "actors/stream/task/input_check.hpp"
#include "actors/stream/task/pause_gauge.hpp"
#include "actors/stream/task/taps.hpp"
#include "actors/stream/task/task_meter.hpp"
#include "actors/stream/task/task_reporter.hpp"

namespace meander {

/// What every task does: restores the stable checkpoint, publishes its steps, takes checkpoints and reports.
/// An exception ends the attempt; the controller decides what follows.
///
/// A temporary copy runs the same code, but only hands its steps to the task that started it.
class task_actor : public actor {
 public:
  runs_on threads() const final { return setup_.threads(); }
  std::optional<supervision> supervised_by() const final { return setup_.supervised_by(); }

 protected:
  explicit task_actor(task_setup setup);

  /// Called for each segment of the stable checkpoint in the task's key groups; those of one group in order.
  virtual void restore_segment(const segment& /*link*/) {}
  /// Called once, after those, with the notes of the checkpoint's parts that concern the task.
  virtual void restore(const std::vector<checkpoint_loader::part_notes>& parts) = 0;
  /// Called for messages that this class does not consume; also for `resync`, `plan_changed` and `stop`.
  virtual void react(const address& from, message& content) = 0;
  /// Called after every message, once restored, to do whatever has become possible.
  virtual void advance() = 0;
  /// Throws to vote against an adaptation that changes this component.
  virtual void check_change(const change& /*proposed*/) {}
  /// The same for new options of any component.
  virtual void check_amendment(const job_graph& /*amended*/) const {}
  /// See adaptation_report::fields.
  virtual std::vector<std::string> loaded_fields() { return {}; }
  /// The last step whose checkpoint may become stable, as far as this task knows.
  virtual step_number vouches_through() const { return report_.step; }
  /// It has work, and goes on with it after the mail that has come.
  virtual bool is_resting() const { return false; }
  /// What links and syncs delay a step by, from its sealing until this task can work on it.
  virtual duration input_transit() const = 0;

  bool is_copy() const { return self().instance != 0; }
  const task_setup& setup() const { return setup_; }
  const job_record& plan() const { return *setup_.plan; }

  /// The graph whose options the task runs with. Holding it keeps what it made valid.
  const std::shared_ptr<const job_graph>& settings() const { return settings_; }
  const graph_component& component() const { return settings_->components[self().task.component]; }
  /// Switches to the options that the step calls for, and returns the old ones if they were others.
  std::shared_ptr<const job_graph> switch_settings(const step_header& header);

  /// If the step is the first with new options, and those set a watermark back: the time to which that takes
  /// the task's `input`, and the watermark that it makes itself. Asked before switch_settings().
  struct set_back {
    timestamp input = end_of_time;
    timestamp own = end_of_time;
  };
  set_back set_back_at(const step_header& header) const;

  /// The last step that may be published for now, and how many steps consumers take at a time.
  step_number limit() const {
    if (publisher_) return publisher_->limit();
    return fragments_put_ < copy_allowed_.fragments ? copy_allowed_.limit : report_.step;
  }
  step_number window() const { return publisher_ ? publisher_->window() : 1; }
  /// How many more steps an origin needs under way, if each waits for its log and for `other_delay`.
  step_number extra_steps(duration other_delay = {}) const {
    return rate_.extra_steps(log_delay_ + other_delay, now());
  }

  /// For an origin: takes over its log, or for a temporary copy reads it, and hands the entries to `adopt`.
  void open_log(origin_log::adopter adopt);
  /// Requires that the log has been adopted, and that this is no copy.
  origin_log& own_log() { return *log_; }
  /// The last step of an origin that may be seen.
  step_number durable() const { return log_ ? log_->durable() : limit(); }
  /// The longest that a step takes to become durable, if nothing queues.
  duration log_delay() const { return log_delay_; }
  bool log_is_over(double share_of_bound) const;
  bool message_log_wants_barrier() const { return publisher_ && publisher_->wants_barrier(); }

  /// Of the output's extent, only `until` is needed.
  void publish(position output, const letter_groups& groups = {});
  void report_watermark(timestamp watermark);
  void show_to_taps(const batch& passing) { taps_.show(passing, now()); }
  void measure_input(const batch& taken) { meter_.note_input(taken, component().blueprint); }
  void measure_reading(duration work) { meter_.note_reading(work); }
  /// With `has_state`, continue_checkpoint() must finish it before the next is begun.
  void take_checkpoint(const step_header& header, bool has_state, std::string progress,
                       std::vector<control_event> events = {});
  /// Saves one slice, and more until `allowance` is used up. Says whether no checkpoint is left unfinished.
  bool continue_checkpoint(operation& state, duration allowance);
  checkpointer& checkpoint_in_progress() { return checkpointer_; }
  void fail(failure cause);

  /// Sent to the node's agent soon after it changes.
  task_report report_;
  distances nodes_{self().node, *this};

 private:
  void receive(const address& from, message& content) final;
  void handle_message(const address& from, message& content);
  void follow_plan();
  void loaded(msg::checkpoint_loaded slice);
  void finish_restore();
  void vote();
  void time_log(node_id replica, duration sync_time);
  void watch_log();
  void report();

  task_setup setup_;
  std::shared_ptr<const job_graph> settings_ = setup_.graph;
  std::uint64_t settings_aid_ = setup_.plan->settings_aid;
  std::optional<publisher> publisher_;
  checkpointer checkpointer_;
  kept_rejects rejects_;
  /// What the checkpoint that is being saved will be finished with.
  std::optional<std::pair<std::string, checkpoint_report>> saving_;
  std::optional<origin_log> log_;
  duration log_delay_{0};
  step_rate rate_;
  /// For a copy, until the log on its node has been read.
  origin_log::adopter adopt_;
  input_check input_check_;
  taps taps_{*this};
  task_meter meter_{router().time(), *this};
  msg::regenerate copy_allowed_;
  std::uint64_t fragments_put_ = 0;
  /// Of a step that is put out in part: how far, and whether that had records.
  lineage_key put_until_;
  bool has_emitted_ = false;

  checkpoint_loader loader_{self(), *this};

  pause_gauge pauses_{plan(), setup_.planned().sink, now()};
  task_reporter reporter_{self().node, now(), *this};
};

}  // namespace meander
