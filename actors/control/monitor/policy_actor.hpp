#pragma once

#include <memory>
#include <stop_token>

#include "actors/control/monitor/monitor_messages.hpp"
#include "actors/runtime/actor.hpp"

namespace meander {

/// Runs one policy, a round for each message from the supervisor, and answers with the outcome.
///
/// The policy's own code runs on a thread that the actor waits for, and can give up on. CAF cannot end an
/// actor that does not return, and the node would wait for it at its exit.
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
    std::stop_token stop;
  };

  policy_actor(message_router& router, settings chosen);
  policy_actor(const policy_actor&) = delete;
  policy_actor& operator=(const policy_actor&) = delete;
  ~policy_actor() override;

 private:
  struct workshop;

  void receive(const address& from, message& content) override;
  void run(msg::round round, policy_outcome& outcome);

  settings settings_;
  /// Shared with the thread, which may outlive the actor.
  std::shared_ptr<workshop> workshop_;
};

}  // namespace meander
