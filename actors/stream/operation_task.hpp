#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "actors/protocol/inbox.hpp"
#include "actors/stream/task_actor.hpp"

namespace meander {

/// A task with inputs: takes position n of each, runs the component's operation, and puts position n.
///
/// If the component is not repeatable the task is an origin. It logs each step's results before it puts
/// them, and after a restart takes them from the log instead of computing them again.
class operation_task final : public task_actor {
 public:
  explicit operation_task(task_setup setup);

 private:
  void restore(std::vector<msg::checkpoint_loaded> parts) override;
  void react(const address& from, message& content) override;
  void advance() override;

  /// A step's results, with the task's progress after it.
  struct step_result {
    position output;
    task_progress after;
  };

  result<origin_log::adoption> inherit(const std::vector<log_entry>& entries);
  bool take_next();
  step_result compute(const inbox::step& next);
  void put(step_result done);
  void tell_leader();

  task_context context_;
  std::unique_ptr<operation> operation_;
  inbox inbox_;
  stamper stamper_;
  task_progress progress_;
  bool is_ready_ = false;
  /// For an origin: the results found in its log, and those that are not yet durable.
  std::deque<step_result> replay_;
  std::deque<step_result> staged_;
  /// What the leader takes our wishes to be, if we know.
  std::optional<msg::wishes> told_;
};

}  // namespace meander
