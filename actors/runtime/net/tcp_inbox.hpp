#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "actors/runtime/net/network.hpp"
#include "actors/runtime/net/sockets.hpp"

namespace meander {

/// What other threads hand to the network's thread. Thread-safe.
class tcp_inbox {
 public:
  struct connect {
    std::string address;
  };
  struct stop_connecting {
    std::string address;
  };
  struct join_cluster {
    std::uint64_t cluster = 0;
  };
  struct dial_outcome {
    std::string address;
    result<descriptor> socket;
  };
  struct send {
    node_id peer = 0;
    std::uint64_t link = 0;  ///< What link_number() was when it was sent.
    lane priority = lane::control;
    std::string frame;
  };
  using request = std::variant<connect, stop_connecting, join_cluster, dial_outcome, send>;

  /// From now on `wake` is called whenever the inbox stops being empty. The reader must first take() once.
  void open(std::function<void()> wake) {
    const std::lock_guard lock(mutex_);
    wake_ = std::move(wake);
  }

  /// Nothing is woken once this returns.
  void close() { open(nullptr); }

  void put(request next) {
    const std::lock_guard lock(mutex_);
    if (auto* const sent = std::get_if<send>(&next)) {
      const auto link = links_.find(sent->peer);
      if (link == links_.end()) return;
      sent->link = link->second;
    }
    requests_.push_back(std::move(next));
    if (requests_.size() == 1 && wake_) wake_();
  }

  std::vector<request> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(requests_, {});
  }

  // Links are numbered so that a frame meant for one never leaves on the next, after others were lost.
  void link_up(node_id peer) {
    const std::lock_guard lock(mutex_);
    links_[peer] = ++last_link_;
  }

  void link_down(node_id peer) {
    const std::lock_guard lock(mutex_);
    links_.erase(peer);
  }

  /// 0 while the link is down.
  std::uint64_t link_number(node_id peer) {
    const std::lock_guard lock(mutex_);
    const auto link = links_.find(peer);
    return link == links_.end() ? 0 : link->second;
  }

 private:
  std::mutex mutex_;
  std::function<void()> wake_;
  std::vector<request> requests_;
  std::map<node_id, std::uint64_t> links_;
  std::uint64_t last_link_ = 0;
};

}  // namespace meander
