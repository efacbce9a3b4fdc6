#pragma once

// A node's links, direct and relayed, as a state machine without I/O. It stands between the direct links and
// their user, and gives the user one link for each peer, as network.hpp promises: the direct one while there
// is one, else a circuit through a third node. See docs/internals/wire.md.

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "actors/runtime/net/admission.hpp"
#include "actors/runtime/net/relay/relay.hpp"
#include "actors/runtime/net/relay/relay_search.hpp"

namespace meander {

class link_router {
 public:
  /// What a newcomer may send while it waits for a relayed rival to go. Beyond it the rival is dropped.
  static constexpr std::size_t max_held_bytes = std::size_t{1} << 20;

  struct up {
    node_info peer;
    std::optional<std::string> relay_name;
  };
  struct down {
    node_id peer = 0;
    std::string cause;
  };
  struct arrival {
    node_id peer = 0;
    std::string frame;
  };
  struct refusal {
    std::string address;
    std::string cause;
  };
  using event = std::variant<up, down, arrival, refusal>;

  /// `patience` is how long a wanted link may be missing before a relay is sought.
  link_router(node_info own, duration patience, send_function send);

  // From the user. These cause no event.
  void connect(const std::string& address, instant now) { search_.add(address, now); }
  void stop_connecting(const std::string& address) { search_.remove(address); }
  void send(node_id peer, lane priority, std::string frame);
  void join_cluster(std::uint64_t cluster, instant now);
  /// Asks for the relays that are due. It must be called at due(), which any other call may bring forward.
  void advance(instant now);
  instant due() const { return search_.due(); }

  // From the direct links. After each, the events must be taken until there is none.
  void link_up(const node_info& peer, instant now);
  void link_down(node_id peer, const std::string& cause, instant now);
  void received(node_id peer, std::string frame, instant now);
  std::optional<event> take_event();

  /// The relay of each peer whose link is relayed.
  std::map<node_id, node_id> relayed() const;

 private:
  struct circuit {
    node_info peer;
    node_id relay = 0;
    std::uint64_t number = 0;
    bool is_up = false;  ///< Else this end has accepted it, and awaits the other.
  };

  /// A direct link whose peer claims the name or id of a relayed one. The direct links know nothing of that
  /// one, so they have let it in; its frames wait, so that none is lost if it turns out to be a restart.
  struct newcomer {
    node_info peer;
    std::vector<std::string> frames;
    std::size_t bytes = 0;
  };

  // link_router.cpp
  void hear(node_id from, std::string frame, instant now);
  void admit_newcomers(instant now);
  const node_info* relayed_rival(const node_info& claimant) const;
  void announce(const node_info& peer, std::optional<std::string> relay_name);
  void report(const std::string& address, const std::string& cause);

  // link_router_circuits.cpp
  void hear_relay(node_id from, const relay_trailer& trailer, std::string body, instant now);
  void consider(circuit offered);
  std::optional<failure> obstacle_to(const node_info& peer) const;
  void open(circuit& each);
  void close(const circuit& each, const failure& cause);
  void end_circuits(const std::function<bool(const circuit&)>& is_affected, const std::string& cause,
                    instant now);
  void forget(node_id peer, const std::string& cause, instant now);

  node_info own_;
  send_function send_;
  relay relay_;
  relay_search search_;

  std::map<node_id, node_info> direct_;
  std::map<node_id, circuit> circuits_;    ///< By peer. No two here or in `direct_` share a name or an id.
  std::map<node_id, newcomer> newcomers_;  ///< The direct links that are not in `direct_`.
  std::deque<event> events_;
  failure_filter filter_;
};

}  // namespace meander
