#pragma once

#include <memory>
#include <optional>

#include "actors/control/monitor/monitor_messages.hpp"
#include "actors/runtime/actor.hpp"

namespace meander {

/// Runs one policy, a round for each message from the supervisor, and answers with the outcome.
///
/// The policy's own code may hang, so each round is a `guarded_call`, whose end comes as a message.
class policy_actor final : public actor {
 public:
  struct settings {
    address self;
    /// Must outlive the actor.
    const catalog& types;
    std::string job;
    std::string folder;
    std::string name;
    policy_record record;
  };

  policy_actor(message_router& router, settings chosen);
  policy_actor(const policy_actor&) = delete;
  policy_actor& operator=(const policy_actor&) = delete;
  ~policy_actor() override;

  runs_on threads() const override { return runs_on::control_pool; }
  std::optional<supervision> supervised_by() const override {
    return supervision{{self().node, role::supervisor}, "its actor"};
  }

 private:
  struct workshop;

  void receive(const address& from, message& content) override;
  void begin_round(msg::round round);
  void end_round(bool has_returned);
  std::chrono::milliseconds timeout() const;

  settings settings_;
  /// Shared with the thread, which may outlive the actor, and alone touches it during a round.
  std::shared_ptr<workshop> workshop_;
};

}  // namespace meander
