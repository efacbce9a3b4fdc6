#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "actors/runtime/net/node_info.hpp"

namespace meander::msg {

/// All traffic of the broker overlay, whose own messages are in broker_messages.hpp.
struct brokered {
  std::string bytes;
  lane priority = lane::control;
  /// Within a node, this stands for the bytes.
  std::shared_ptr<void> local;
  /// How often the sending broker has been restarted within its node's run, and the receiving one as far as
  /// the sender knows. A message without bytes only tells these.
  std::uint32_t sender_restarts = 0;
  std::uint32_t receiver_restarts = 0;

  void serialize(auto& archive) { archive(bytes, sender_restarts, receiver_restarts); }
};

}  // namespace meander::msg
