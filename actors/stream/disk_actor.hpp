#pragma once

#include <string>

#include "actors/runtime/actor.hpp"
#include "actors/runtime/roster.hpp"
#include "actors/stream/job/reports.hpp"
#include "actors/stream/node_services.hpp"

namespace meander {

/// What the actors that keep data on a node's disk share. While the disk is out of order they hold on to
/// their requests and try again, so a job waits rather than fails.
class disk_actor : public actor {
 protected:
  disk_actor(const node_services& node, role which) : actor(node.router, {node.router.node(), which}) {}

  /// Whether the controller has said that the job's data is no longer needed.
  bool is_garbage(std::uint64_t job) const { return retained_.is_garbage(job); }

  /// Tells the agent how the disk is doing, and after a failure asks for a later try.
  void note_disk(const result<>& outcome) {
    const std::string cause = outcome ? "" : outcome.error().message;
    if (std::exchange(trouble_, cause) != cause) tell<role::agent>(msg::disk_trouble{cause});
    retry_at_ = outcome ? instant::min() : now() + std::chrono::milliseconds(250);
    if (!outcome) wake_at(retry_at_);
  }

  /// False for a while after a failure.
  bool may_try_disk() {
    if (now() < retry_at_) wake_at(retry_at_);
    return now() >= retry_at_;
  }

  msg::retain retained_;

 private:
  std::string trouble_;
  instant retry_at_ = instant::min();
};

}  // namespace meander
