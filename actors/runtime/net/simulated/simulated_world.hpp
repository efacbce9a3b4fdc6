#pragma once

// The state behind a simulated_hub. A listener may do anything from its callbacks, even destroy its network,
// so actions hold what they work on, and call a listener last or look at the state again afterwards.

#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <utility>

#include "actors/runtime/net/admission.hpp"
#include "actors/runtime/net/simulated/simulated_network.hpp"
#include "actors/runtime/net/simulated/simulated_stream.hpp"

namespace meander {

class simulated_world : public std::enable_shared_from_this<simulated_world> {
 public:
  /// The faults on the way from one address to another.
  struct route {
    bool blocked = false;
    duration added{};
    std::uint64_t bytes_per_second = 0;
  };

  struct node;

  /// One node's end of a link, with what is on its way to it.
  struct link_end {
    std::weak_ptr<node> owner;
    std::weak_ptr<node> peer;
    std::weak_ptr<link_end> opposite;
    node_info peer_info;
    const route* inward = nullptr;
    const route* outward = nullptr;

    instant opens_at{};
    bool announced = false;  ///< The listener has seen link_up.
    bool closed = false;

    simulated_stream incoming;
    bool broken = false;               ///< Nothing more joins `incoming`.
    std::optional<instant> reset_due;  ///< When this end learns of that, unless it must time out.
    std::string reset_cause;
    std::uint64_t timeout = 0;  ///< The number of the timeout that is running, or 0.
  };

  struct target {
    std::optional<node_info> found;
    bool attempting = false;
    std::uint64_t attempt = 0;  ///< The number of the last one.
  };

  struct node {
    node_info info;
    network_listener* listener = nullptr;  ///< Null before the start and after death.
    bool paused = false;
    bool dead = false;
    std::map<std::string, target> targets;
    std::map<node_id, std::shared_ptr<link_end>> links;
    failure_filter filter;
  };

  using node_ptr = std::shared_ptr<node>;
  using end_ptr = std::shared_ptr<link_end>;

  simulated_world(std::uint64_t seed, const clock& time, schedule_function schedule,
                  simulated_link_settings settings)
      : random_(seed), time_(time), schedule_(std::move(schedule)), settings_(settings) {}

  /// Nothing is scheduled, and no pending action runs, from now on.
  void stop() { schedule_ = nullptr; }

  node_ptr add(const node_info& info);
  /// Null if no node listens there.
  node_ptr at(const std::string& address) const;
  void remove(const node_ptr& gone, bool with_reset);
  route& route_between(const std::string& from, const std::string& to) { return routes_[{from, to}]; }
  void heal_routes();
  /// Acts on a change to routes, pauses or nodes: frames flow again, timeouts start or stop, dials resume.
  void review();

  void send(const node& from, node_id peer, lane priority, std::string frame);
  void join_cluster(node& joining, std::uint64_t cluster);
  /// Breaks the link between two addresses. `one` sees a reset, and so may `other`.
  void break_between(const std::string& one, const std::string& other, bool other_sees_reset);
  /// Lets every node try again the addresses at which it has no link. Until then a failed dial rests.
  void resume_dialling();

 private:
  void later(duration delay, auto action) {
    if (!schedule_) return;
    schedule_(delay, [weak = weak_from_this(), action = std::move(action)] {
      if (const auto self = weak.lock(); self && self->schedule_) action();
    });
  }
  duration random_between(duration least, duration most);
  duration latency(const route& way);

  // simulated_links.cpp
  static bool is_stalled(const link_end& end);
  void deliver_at(const end_ptr& end, instant due);
  void deliver(const end_ptr& end);
  void watch_for_silence(const end_ptr& end);
  void break_towards(const end_ptr& end, const std::optional<std::string>& reset_cause);
  void break_link(const end_ptr& end, const std::string& cause);
  void close(const end_ptr& end, const std::string& cause);

  // simulated_dials.cpp
  static bool needs_dial(const node& caller, const target& wanted);
  void dial(const node_ptr& caller, const std::string& address, duration wait);
  void attempt(const node_ptr& caller, const std::string& address);
  bool dial_hangs(const std::string& from, const std::string& to);
  void time_out_dial(const node_ptr& caller, const std::string& address);
  bool make_room(const node_ptr& caller, const node_ptr& callee);
  void link(const node_ptr& one, const node_ptr& other);
  static void refuse(const node_ptr& by, const node_ptr& refused, const std::string& cause);
  static void report(node& to, const std::string& address, const failure& cause);

  std::mt19937_64 random_;
  const clock& time_;
  schedule_function schedule_;
  simulated_link_settings settings_;
  std::map<std::string, node_ptr> nodes_;
  std::map<std::pair<std::string, std::string>, route> routes_;  ///< Never erased: links point here.
  std::uint64_t last_number_ = 0;                                ///< Of timeouts and attempts.
};

}  // namespace meander
