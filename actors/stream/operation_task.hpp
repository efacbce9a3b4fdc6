#pragma once

#include <memory>

#include "actors/protocol/inbox.hpp"
#include "actors/stream/task_actor.hpp"

namespace meander {

/// A task with inputs: takes position n of each, runs the component's operation, and puts position n.
class operation_task final : public task_actor {
 public:
  explicit operation_task(task_setup setup);

 private:
  void restore(std::vector<msg::checkpoint_loaded> parts) override;
  void react(const address& from, message& content) override;
  void advance() override;

  void process(const inbox::step& next);
  void ask_for_wake();

  task_context context_;
  std::unique_ptr<operation> operation_;
  inbox inbox_;
  stamper stamper_;
  task_progress progress_;
  /// The clock time of the step that the leader owes us, if it does.
  timestamp wake_ = end_of_time;
};

}  // namespace meander
