#pragma once

// What `msg::brokered` carries within a node.

#include <functional>
#include <memory>
#include <utility>
#include <variant>

#include "actors/broker/broker.hpp"
#include "actors/broker/brokered.hpp"

namespace meander::overlay {

/// A client's request, to be made on the broker's thread.
using broker_call = std::function<void(broker&)>;

using local_message = std::variant<broker_message, disk_task, disk_outcome, broker_call>;

inline msg::brokered wrapped(local_message content) {
  return {.local = std::make_shared<local_message>(std::move(content))};
}

}  // namespace meander::overlay
