#pragma once

#include <map>

#include "actors/runtime/message_sender.hpp"
#include "actors/stream/task/task_messages.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// The clients that watch a task's records. A tap never holds the job back: what exceeds its budget is
/// skipped, and a client that stops asking is forgotten.
class taps {
 public:
  explicit taps(message_sender& out) : out_(out) {}

  void receive(const address& from, const msg::tap& request, instant now);
  void show(const batch& passing, instant now);

 private:
  struct watcher {
    std::uint64_t budget_bytes = 0;
    instant expires;
  };

  message_sender& out_;
  std::map<address, watcher> watchers_;
};

}  // namespace meander
