#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "actors/runtime/net/certificates.hpp"
#include "actors/runtime/net/simulated/simulated_network.hpp"
#include "actors/runtime/net/tcp_network.hpp"
#include "tests/support/scratch_folder.hpp"

namespace meander::net_test {

using namespace std::chrono_literals;
using strings = std::vector<std::string>;

inline node_info info(node_id id, const std::string& name, std::uint64_t cluster = 0,
                      std::uint64_t boot = 1) {
  return {
      .id = id, .boot = boot, .name = name, .address = name + ":" + std::to_string(id), .cluster = cluster};
}

/// Records what a network tells its listener, and fails the test on any order that the contract forbids.
class recorder : public network_listener {
 public:
  void link_up(const node_info& peer) override {
    record([&] {
      EXPECT_TRUE(linked_.insert(peer.id).second) << "link_up twice";
      links_.push_back("up " + std::to_string(peer.id));
      last_peer_ = peer;
    });
  }
  void link_down(node_id peer, const std::string& cause) override {
    record([&] {
      EXPECT_EQ(linked_.erase(peer), 1U) << "link_down without link_up";
      links_.push_back("down " + std::to_string(peer));
      last_cause_ = cause;
    });
  }
  void received(node_id peer, std::string frame) override {
    record([&] {
      EXPECT_TRUE(linked_.contains(peer)) << "a frame without a link";
      frames_.push_back(std::move(frame));
    });
  }
  void link_failed(const std::string& /*address*/, const failure& cause) override {
    record([&] { (cause.what == failure::kind::invalid ? refusals_ : outages_).push_back(cause.message); });
  }

  strings links() const { return read(links_); }
  strings frames() const { return read(frames_); }
  strings refusals() const { return read(refusals_); }
  strings outages() const { return read(outages_); }
  std::string last_cause() const { return read(last_cause_); }
  node_info last_peer() const { return read(last_peer_); }
  bool linked(node_id peer) const { return read(linked_).contains(peer); }
  std::size_t frame_count() const {
    const std::lock_guard lock(mutex);
    return frames_.size();
  }
  bool refused_for(const std::string& cause) const {
    return std::ranges::any_of(refusals(), [&](const auto& each) { return each.find(cause) != each.npos; });
  }

  /// Waits in real time for a condition on any recorders.
  static bool eventually(const std::function<bool()>& holds) {
    std::unique_lock lock(mutex);
    return changed.wait_for(lock, 60s, holds);
  }

 private:
  template <class T>
  static T read(const T& field) {
    const std::lock_guard lock(mutex);
    return field;
  }
  static void record(const std::function<void()>& change) {
    const std::lock_guard lock(mutex);
    change();
    changed.notify_all();
  }

  static inline std::recursive_mutex mutex;
  static inline std::condition_variable_any changed;
  std::set<node_id> linked_;
  strings links_, frames_, refusals_, outages_;
  std::string last_cause_;
  node_info last_peer_;
};

struct test_node {
  recorder heard;
  std::unique_ptr<network> net;
};

inline std::unique_ptr<test_node> started(std::unique_ptr<network> net) {
  auto node = std::make_unique<test_node>();
  node->net = std::move(net);
  node->net->start(node->heard);
  return node;
}

/// On a free loopback port, and patient enough that a busy machine breaks no link.
inline tcp_settings loopback(const node_info& own) {
  return {.info = own, .listen = "127.0.0.1:0", .heartbeat_timeout = 60s};
}

inline std::unique_ptr<test_node> started(const tcp_settings& settings) {
  auto opened = open_tcp_network(settings);
  if (!opened) throw std::runtime_error(opened.error().message);
  return started(std::move(*opened));
}

/// A clock that moves only by running what is scheduled on it.
class timeline : public clock {
 public:
  instant now() const override { return now_; }
  std::int64_t wall_ms() const override { return 0; }

  schedule_function scheduler() {
    return [this](duration delay, std::function<void()> action) {
      EXPECT_GE(delay, duration::zero());
      pending_.emplace(now_ + delay, std::move(action));
    };
  }
  /// False if nothing is left to run before the condition holds.
  bool run_until(const std::function<bool()>& holds) {
    while (!holds()) {
      if (pending_.empty()) return false;
      const auto next = pending_.extract(pending_.begin());
      now_ = next.key();
      next.mapped()();
    }
    return true;
  }
  void run_for(duration span) {
    const auto end = now_ + span;
    run_until([&] { return pending_.empty() || pending_.begin()->first > end; });
    now_ = end;
  }
  void run_until_idle() {
    run_until([] { return false; });
  }

 private:
  instant now_{};
  std::multimap<instant, std::function<void()>> pending_;
};

class certificate_folder : public scratch_folder {
 public:
  /// Makes the node's certificate, if it has none.
  tls_files files_of(const std::string& name) const {
    EXPECT_TRUE(!read(name + ".key").empty() || make_certificates(path(), {{.name = name}}));
    return {*this / "ca.crt", *this / (name + ".crt"), *this / (name + ".key")};
  }
};

}  // namespace meander::net_test
