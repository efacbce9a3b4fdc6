#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "actors/control/monitor/summaries.hpp"
#include "actors/runtime/actor.hpp"
#include "actors/runtime/machine_gauge.hpp"

namespace meander {

/// Measures its node, and once an interval sends one message up the tree of relays: its own summary and those
/// that it has been sent. The root hands them to the supervisor.
class monitor final : public actor {
 public:
  struct settings {
    duration interval{};
    machine_gauge gauge;
    /// The tasks and workers that the node should be running.
    std::function<std::vector<address>()> residents;
  };

  monitor(message_router& router, settings chosen)
      : actor(router, {router.node(), role::monitor}), settings_(std::move(chosen)) {}

 private:
  void receive(const address& from, message& content) override;
  void relay(std::vector<node_summary> summaries);
  void inquire();
  void probe_links();
  void summarise();
  void read_machine(double seconds);
  std::vector<node_id> live_nodes() const;

  settings settings_;
  node_id root_ = 0;
  std::set<node_id> members_;
  std::set<node_id> linked_;

  /// Tasks are asked a little before the summary goes, and one that answers later is in the next.
  instant inquire_at_ = now();
  instant summarise_at_ = instant::max();
  instant summarised_at_ = now();
  machine_totals before_ = settings_.gauge();
  node_summary own_;
  std::vector<node_summary> relayed_;
  /// When each link last had a probe of its round trip, and a frame to time.
  std::map<node_id, instant> probed_at_;
  std::map<node_id, instant> timed_at_;
  /// Judged by the direction that this node can time.
  std::set<node_id> slow_links_;
};

}  // namespace meander
