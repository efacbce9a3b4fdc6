#pragma once

#include <unistd.h>

#include <utility>

namespace meander {

inline thread_local bool thread_is_in_background = false;

/// From now on the calling thread gives way to those that records are waiting for. It still gets a quarter of
/// a core that it shares with one of them, so checkpoints go on under any load.
inline void move_thread_to_background() {
  constexpr int niceness = 5;
  if (std::exchange(thread_is_in_background, true)) return;
  // On Linux this applies to one thread. A refusal costs only latency.
  [[maybe_unused]] const int outcome = ::nice(niceness);
}

}  // namespace meander
