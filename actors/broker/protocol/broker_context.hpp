#pragma once

#include <algorithm>
#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "actors/broker/protocol/agenda.hpp"
#include "actors/broker/protocol/broker_settings.hpp"
#include "actors/broker/protocol/store_records.hpp"
#include "actors/broker/protocol/surroundings.hpp"

namespace meander::overlay {

/// The shortest that etcd grants with its default election timeout.
inline constexpr std::chrono::seconds broker_lease_lifetime{2};
/// The wait after the store or the disk has failed.
inline constexpr duration retry_pause = std::chrono::milliseconds(200);

/// What a broker's parts share: who it is, what it knows of the overlay, and its way out.
class broker_context {
 public:
  broker_context(broker_card card, broker_settings settings, surroundings& world,
                 std::function<void()> review)
      : self(std::move(card)),
        settings(std::move(settings)),
        world(world),
        plans(world.time()),
        review(plans, std::move(review)),
        last_id_(self.boot / 2),
        started_(plans.now()) {}

  const broker_card self;
  const broker_settings settings;
  surroundings& world;
  agenda plans;
  /// Has every part compare its state with what follows below. Whoever changes that asks for it.
  chore review;

  overlay_map map;
  log_directory logs;
  revision logs_revision = 0;
  /// Whether each has been read from the store. A node that has no use for the overlay never does.
  bool knows_map = false;
  bool knows_logs = false;
  /// The linked nodes' names.
  std::map<node_id, std::string> peers;
  std::map<node_id, instant> unlinked_at;
  /// Messages to this broker itself, which it takes before any other.
  std::deque<broker_message> own_mail;

  bool is_informed() const { return knows_map && knows_logs; }
  bool is_broker(node_id node) const { return map.find(node).has_value(); }
  bool is_held_by_a_broker(const log_record& record) const {
    return std::ranges::any_of(record.holders, [this](node_id each) { return is_broker(each); });
  }
  /// This run's row in the map.
  std::optional<broker_index> own_index() const {
    const auto index = map.find(self.id);
    return index && map.brokers()[*index].boot == self.boot ? index : std::nullopt;
  }
  bool reaches(node_id node) const { return node == self.id || peers.contains(node); }
  /// Requires that it is out of reach.
  instant out_of_reach_since(node_id node) const {
    const auto found = unlinked_at.find(node);
    return found == unlinked_at.end() ? started_ : found->second;
  }

  /// Rising, and not used by any other run of any node.
  std::uint64_t new_id() { return ++last_id_; }
  bool is_own_id(std::uint64_t id) const { return id > self.boot / 2 && id <= last_id_; }

  void send(node_id to, broker_message content) {
    if (to == self.id) return own_mail.push_back(std::move(content));
    if (to != 0) world.send(to, std::move(content));
  }

 private:
  std::uint64_t last_id_;
  instant started_;
};

}  // namespace meander::overlay
