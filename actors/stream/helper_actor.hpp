#pragma once

#include <stop_token>

#include "actors/stream/task_setup.hpp"

namespace meander {

/// Owns an actor that works for a task: a reader, or a temporary copy. The task supervises it,
/// and hears of any failure by `msg::down`. Destroying it retires the actor.
class helper_actor {
 public:
  /// The caller spawns an actor from setup().
  helper_actor(const task_setup& owner, role kind)
      : setup_{owner.node,
               owner.graph,
               owner.amended,
               owner.plan,
               address{owner.self.node, kind, owner.self.task, owner.node.router.new_instance()},
               stop_.get_token()} {}

  ~helper_actor() {
    stop_.request_stop();
    setup_.node.router.retire(setup_.self);
  }
  helper_actor(const helper_actor&) = delete;
  helper_actor& operator=(const helper_actor&) = delete;

  task_setup& setup() { return setup_; }
  const address& self() const { return setup_.self; }

 private:
  std::stop_source stop_;
  task_setup setup_;
};

}  // namespace meander
