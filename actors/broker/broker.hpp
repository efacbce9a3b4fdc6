#pragma once

// A node's broker: the state machines of overlay, log and routing, joined up. Messages, news of links and
// clients' requests go in; effects come out through `broker_effects`. After each, the caller calls settle().
//
//   publishers -> log_ownership (log_owner, replication) -> forwarder -> subscribers (feed) <- durables
//
// The advertiser tells the forwarder what subscribers want, the registrar keeps the map, and admin_requests
// takes orders.
//
// Its disk and the store may each have gone back in time. log_recovery answers the one; and directory_sync,
// registrar, home_search and durable_memory the other, each for its own keys.

#include <map>
#include <optional>
#include <string>

#include "actors/broker/admin_requests.hpp"
#include "actors/broker/log/log_ownership.hpp"
#include "actors/broker/routing/durables.hpp"
#include "actors/broker/routing/forwarder.hpp"
#include "actors/broker/routing/publishers.hpp"

namespace meander::overlay {

/// What a node has on its disk.
struct stored_broker {
  membership_wish wish;
  std::map<log_id, log_copy> copies;
  log_directory logs;
  durable_records durables;
};

class broker final : log_listener {
 public:
  broker(broker_info self, const broker_settings& settings, stored_broker stored, broker_effects& world);

  void receive(node_id from, broker_message& content);
  void receive(disk_outcome& outcome) { disk_.receive(outcome); }
  void link_up(node_id peer, const std::string& name);
  void link_down(node_id peer);
  /// The names of all the cluster's nodes. One that is not among them is no longer waited for.
  void set_members(std::map<node_id, std::string> members);
  /// Does all that is due, and returns when more will be.
  std::optional<instant> settle();

  // For clients. Until one comes, a node that has never been a broker does not even read the store.
  publishers& publishing() { return awake(publishers_); }
  durables& subscribing() { return awake(durables_); }
  void grant(subscribers::id subscription, std::size_t credit) { subscribers_.grant(subscription, credit); }
  admin_requests& admin() { return awake(admin_); }

  broker_report report() const;
  const overlay_map& map() const { return context_.map; }

 private:
  template <class Part>
  Part& awake(Part& part) {
    wake();
    return part;
  }

  void wake();
  void review();
  void receive(node_id from, forwarded& message);
  void receive(node_id from, const log_blocked& news);
  void cut(const route_cut& news);
  void confirm(node_id marker_of, std::uint64_t token);
  void opened(log_id log, std::uint64_t term, event_number tail) override;
  void released(log_id log, std::uint64_t term, const logged_batch& entry) override;

  broker_context context_;
  store_client store_;
  disk_queue disk_;
  registrar registrar_;
  advertiser advertiser_;
  forwarder forwarder_;
  subscribers subscribers_;
  durable_memory memory_;
  durables durables_;
  publishers publishers_;
  bool is_awake_;
  log_ownership log_ownership_;
  admin_requests admin_;
  /// The epoch of the map that the routes were last built from.
  std::uint64_t routed_epoch_ = 0;
  std::uint64_t published_ = 0;
};

}  // namespace meander::overlay
