#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "storage/base/clock.hpp"

namespace meander {

struct broker_settings {
  /// Whether the node joins the overlay when it starts.
  bool joins = false;
  /// The brokers to link with then. Without any, they are chosen.
  std::vector<std::string> neighbors;
  /// How many brokers hold each log that this node owns, while there are as many.
  std::uint32_t replicas = 2;
  /// A log drops its oldest events once they pass either bound.
  duration retention = std::chrono::hours(24);
  std::uint64_t retention_bytes = std::uint64_t{1} << 30;
};

}  // namespace meander
