#pragma once

#include <deque>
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
    regeneration(const task_setup& owner, stream_point end)
        : copy(owner, role::task), next{owner.plan->stable + 1}, end(std::move(end)) {}

    /// Such input is being trimmed. In a cycle, the feedback of the step last delivered is yet to come.
    bool may_need_input_through(step_number stable) const {
      return began_after < stable && next.step <= stable + 1;
    }

    helper_actor copy;
    /// It has yet to deliver what lies between these.
    stream_point next;
    stream_point end;
    step_number began_after = next.step - 1;
    /// As msg::regenerate counts them.
    std::uint64_t fragments_delivered = 0;
    msg::regenerate allowed;
  };

  void check(const position& computed);
  void serve();
  void regenerate(const std::optional<stream_point>& lacking);

  const task_setup& setup_;
  message_sender& out_;
  outbox outbox_;
  message_log log_;
  std::optional<regeneration> regeneration_;
  /// From the latest copy, in order.
  std::deque<position> regenerated_;
};

}  // namespace meander
