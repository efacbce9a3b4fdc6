#pragma once

// The middle of relayed links, as a state machine without I/O. It knows only direct links, so no frame
// crosses two relays, and it queues nothing itself, so the bounds of those links are its bounds.

#include <cstdint>
#include <map>
#include <string>

#include "actors/runtime/net/relay/relay_frame.hpp"

namespace meander {

class relay {
 public:
  /// A link becomes a leg only once it has lasted `patience`. So a flapping link carries no circuit, and a
  /// node that starts or comes back has time to link with everyone directly.
  relay(duration patience, send_function send) : patience_(patience), send_(std::move(send)) {}

  void join_cluster(std::uint64_t cluster) { cluster_ = cluster; }
  void link_up(const node_info& peer, instant now) { legs_[peer.id] = {peer, now + patience_}; }
  void link_down(node_id peer);
  /// Requires trailer.is_for_relay().
  void receive(node_id from, const relay_trailer& trailer, std::string body, instant now);

 private:
  struct leg {
    node_info peer;
    instant usable_from{};
  };

  /// It is offered to the higher id first, which takes one at a time. So two ends that ask several relays at
  /// once agree on one before either reports a link.
  struct circuit {
    node_id higher = 0;
    node_id lower = 0;

    bool operator==(const circuit&) const = default;
    bool ends_at(node_id node) const { return node == higher || node == lower; }
    node_id opposite(node_id end) const { return end == higher ? lower : higher; }
  };

  void answer(node_id asker, const relay_query& query, instant now);
  void offer(std::uint64_t number, node_id to, node_id other);

  duration patience_;
  send_function send_;
  std::uint64_t cluster_ = 0;
  std::map<node_id, leg> legs_;
  std::map<std::uint64_t, circuit> circuits_;  ///< At most one for a pair, and both of its legs are up.
  std::uint64_t last_circuit_ = 0;
};

}  // namespace meander
