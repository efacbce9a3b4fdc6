#pragma once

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

  void serialize(auto& archive) { archive(bytes); }
};

}  // namespace meander::msg
