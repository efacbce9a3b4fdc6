#pragma once

#include <chrono>
#include <cstdint>

namespace meander {

using duration = std::chrono::microseconds;

/// Time since the clock's own start. It never goes back, and means nothing on another node.
using instant = std::chrono::microseconds;

/// Time as the runtime sees it, real or simulated. Thread-safe.
class clock {
 public:
  virtual ~clock() = default;
  virtual instant now() const = 0;
  /// Milliseconds since 1970.
  virtual std::int64_t wall_ms() const = 0;
  /// The processor time that the calling actor has used.
  virtual duration thread_time() const { return {}; }
};

const clock& system_clock();

}  // namespace meander
