#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "actors/stream/batch_sizer.hpp"
#include "actors/stream/exchange/feedback_loop.hpp"
#include "actors/stream/exchange/inbox.hpp"
#include "actors/stream/task/running_operation.hpp"
#include "actors/stream/task/spool.hpp"
#include "actors/stream/task/task_actor.hpp"
#include "actors/stream/task/worker_pool.hpp"

namespace meander {

/// A task with inputs: takes position n of each, runs the component's operation, and puts position n. It
/// passes fragments on as they come, and makes more of them if the operation pauses or is slow. Between
/// slow calls it reads its mail, and leaves its thread to other tasks.
///
/// If the component is not repeatable the task is an origin. It logs each step's results before it puts
/// them, and after a restart takes them from the log instead of computing them again.
///
/// If the component has workers the task is their head, and has several steps in work at once.
class operation_task final : public task_actor {
 public:
  operation_task(task_setup setup, const worker_pool::factory& make_head);

 private:
  /// A step's results, with the task's progress after it.
  struct step_result {
    position output;
    task_progress after;
    std::vector<control_event> events;
    /// Which records up to this step have a result.
    vector_clock clock;
    letter_groups groups;
  };

  void restore_segment(const segment& link) override;
  void restore(const std::vector<checkpoint_loader::part_notes>& parts) override;
  void react(const address& from, message& content) override;
  void advance() override;
  void check_change(const change& proposed) override;
  void check_amendment(const job_graph& amended) const override;
  std::vector<std::string> loaded_fields() override;
  step_number vouches_through() const override;
  bool is_resting() const override { return is_resting_; }
  duration input_transit() const override {
    return inbox_.transit() + (head_ ? head_->round_trip() : duration(0));
  }

  spool make_spool();
  result<origin_log::adoption> inherit(const std::vector<log_entry>& entries);
  std::optional<inbox::step> take_from(inbox& source);
  bool take_next();
  step_work take_in(inbox::step next, timestamp input_set_back);
  void replay(inbox::step next, timestamp input_set_back);
  /// Makes one call of the operation on `work_`.
  step_result compute();
  void stage(step_result done);
  void tend_workers();
  void tend_spool();
  bool put_next();
  bool close_step();
  void save(const step_header& header);
  void tell_leader();
  bool has_first_checkpoint() const {
    return !plan().started() || plan().saved_for(setup().planned()) != nullptr;
  }

  running_operation operation_;
  /// For a component that can have workers. A temporary copy does without them.
  std::unique_ptr<worker_pool> head_;
  inbox inbox_;
  /// For a component with feedback inputs.
  std::optional<inbox> feedback_;
  feedback_loop loop_{self().task.component};
  /// For a component that assigns event time.
  std::optional<spool> spool_;

  /// After the last step that was computed, and the last that was put.
  task_progress progress_;
  task_progress published_;
  /// A standby pulls only once it has restored, so that what it hears of its lag is fresh.
  bool is_pulling_ = false;
  bool is_ready_ = false;
  /// The results found in an origin's log, and those that wait to be put.
  std::deque<step_result> replay_;
  std::deque<step_result> staged_;
  /// The input that the operation is not yet done with, and how many of its rows that has taken.
  std::optional<step_work> work_;
  std::uint32_t rows_taken_ = 0;
  batch_sizer call_sizer_;
  /// It has sent itself `msg::go_on`, and makes no call until then.
  bool is_resting_ = false;
  /// A step that is put, and whose feedback and checkpoint are yet to come.
  std::optional<step_header> closing_;
  /// How long the last step took. A checkpoint gets as long before the next, so slow steps cannot starve it.
  duration last_work_{};
  std::vector<control_event> unsaved_events_;
  /// What the leader takes our step request to be, if we know.
  std::optional<msg::step_request> told_;
};

}  // namespace meander
