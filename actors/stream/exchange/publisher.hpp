#pragma once

#include <map>
#include <optional>

#include "actors/stream/exchange/message_log.hpp"
#include "actors/stream/exchange/outbox.hpp"
#include "actors/stream/helper_actor.hpp"

namespace meander {

/// A task's output streams as I-Structures: a consumer can get any position after the stable step.
///
/// A position comes from the message log or, if that no longer has it, from a temporary copy of the task,
/// which starts at the stable checkpoint and pulls its own input in the same way. The task is never rewound.
class publisher {
 public:
  /// `setup` must outlive this, and always has the latest plan.
  publisher(const task_setup& setup, message_sender& out);

  /// Returns false for a message that is not about the streams.
  bool receive(const address& from, message& content);
  void follow_plan();
  /// Throws `fatal_error` if the position differs from what a consumer once got for its step.
  /// For `transit`, see msg::delivery.
  void put(position output, duration transit);

  step_number limit() const;
  /// Whether a checkpoint now would save the log from going to disk, which costs more.
  bool wants_barrier() const { return log_.is_half_full() && log_.first() < outbox_.first_unconsumed(); }
  step_number window() const { return outbox_.window(); }

 private:
  struct regeneration {
    regeneration(const task_setup& owner, step_number last)
        : copy(owner, role::task), next(owner.plan->stable + 1), last(last) {}

    /// Such input is being trimmed. In a cycle, the feedback of the step last delivered is yet to come.
    bool may_need_input_through(step_number stable) const {
      return began_after < stable && next <= stable + 1;
    }

    helper_actor copy;
    step_number next;
    step_number last;
    step_number began_after = next - 1;
    step_number limit = 0;
  };

  void check(const position& computed);
  void serve();
  void regenerate(std::optional<step_number> lacking);

  const task_setup& setup_;
  message_sender& out_;
  outbox outbox_;
  message_log log_;
  std::optional<regeneration> regeneration_;
  std::map<step_number, position> regenerated_;
};

}  // namespace meander
