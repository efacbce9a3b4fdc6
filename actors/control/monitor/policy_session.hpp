#pragma once

#include <memory>
#include <vector>

#include <meander/policy.hpp>

#include "actors/stream/job/policy_record.hpp"

namespace meander {

/// One object of a policy's class, with its timers. After a call has thrown, the session must be discarded.
class policy_session {
 public:
  /// Throws what the policy's code does.
  policy_session(const policy_maker& make, policy_memory memory);

  /// The events, the timers that are due, and then observe(). Throws what the policy's code does, or if it
  /// has gone over a limit.
  proposals run_round(const cluster_view& view, std::vector<policy_event> events);
  /// As of the last round.
  const policy_memory& memory() const { return memory_; }

 private:
  std::shared_ptr<policy> code_;
  policy_memory memory_;
};

}  // namespace meander
