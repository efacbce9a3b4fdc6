#pragma once

// How a client's thread calls the broker, and hears from it.

#include <condition_variable>
#include <functional>
#include <mutex>
#include <utility>

#include "actors/broker/local_message.hpp"
#include "actors/runtime/message_router.hpp"

namespace meander {

inline const failure node_has_ended{failure::kind::unavailable, "the node has ended"};

inline void call_broker(message_router& router, overlay::broker_call call) {
  const address broker{router.node(), role::broker};
  router.send({broker, broker, overlay::wrapped(std::move(call))});
}

/// What a client's thread and the broker's share.
template <class State>
class port_channel {
 public:
  explicit port_channel(std::function<void()> wake) : wake_(std::move(wake)) {}

  /// For the broker.
  void update(const auto& change) {
    const std::lock_guard waking(wake_mutex_);
    visit(change);
    changed_.notify_all();
    if (wake_) wake_();
  }
  void fail(const failure& cause) {
    update([&](State& state) {
      if (!state.failed) state.failed = cause;
    });
  }

  auto visit(const auto& act) {
    const std::lock_guard lock(mutex_);
    return act(state_);
  }
  /// Acts once the state is ready or has failed, or after `patience`.
  auto await(duration patience, const auto& is_ready, const auto& act) {
    std::unique_lock lock(mutex_);
    if (patience > duration::zero()) {
      changed_.wait_for(lock, patience, [&] { return state_.failed || is_ready(state_); });
    }
    return act(state_);
  }
  /// After this, the client is not woken again.
  void leave() {
    const std::lock_guard waking(wake_mutex_);
    wake_ = nullptr;
  }

 private:
  std::recursive_mutex wake_mutex_;
  std::function<void()> wake_;
  std::mutex mutex_;
  std::condition_variable changed_;
  State state_;
};

}  // namespace meander
