#pragma once

#include <algorithm>
#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "actors/broker/overlay/broker_effects.hpp"
#include "actors/broker/overlay/broker_settings.hpp"
#include "actors/broker/overlay/store_records.hpp"
#include "actors/broker/overlay/timers.hpp"

namespace meander::overlay {

/// The shortest that etcd grants with its default election timeout.
inline constexpr std::chrono::seconds broker_lease_lifetime{2};
/// A broker that stays out of reach this long stops being a holder, even if it keeps its lease.
inline constexpr duration holder_patience = 2 * broker_lease_lifetime;
/// A node that has been out of reach for less than this may only be starting.
inline constexpr duration restart_patience = std::chrono::seconds(2);
/// The wait after the store or the disk has failed.
inline constexpr duration retry_pause = std::chrono::milliseconds(200);

/// What a broker's parts share: who it is, what it knows of the overlay, and its way out.
class broker_context {
 public:
  broker_context(broker_info info, broker_settings settings, broker_effects& world,
                 std::function<void()> review)
      : self(std::move(info)),
        settings(std::move(settings)),
        world(world),
        timers(world.time()),
        review(timers, std::move(review)),
        started(timers.now()),
        last_id_(self.boot / 2) {}

  const broker_info self;
  const broker_settings settings;
  broker_effects& world;
  timer_set timers;
  /// Has every part compare its state with what follows below. Whoever changes that asks for it.
  deferred_task review;
  const instant started;

  /// Neither goes back in time when the store does, and no log is ever taken out.
  overlay_map map;
  log_directory logs;
  revision logs_revision = 0;
  /// Whether each has been read from the store. A node that has no use for the overlay never does.
  bool knows_map = false;
  bool knows_logs = false;
  /// The linked nodes' names.
  std::map<node_id, std::string> peers;
  std::map<node_id, instant> unlinked_at;
  /// The names of the cluster's nodes, up or down, once a controller has told them.
  std::optional<std::map<node_id, std::string>> members;
  /// The term in which a log's owner has said that it cannot serve.
  std::map<log_id, std::uint64_t> blocked_logs;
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
    return found == unlinked_at.end() ? started : found->second;
  }
  bool is_ours(const log_record& record) const {
    return record.owner == self.id && record.owner_boot == self.boot;
  }
  /// Whether the node is, or has been, of this cluster. A stranger may be linked for a moment.
  bool knows(node_id node) const;
  /// Whether it is gone for good.
  bool has_left(node_id node) const;
  std::string name_of(node_id node) const;
  /// Whether the holder is not to be expected back soon.
  bool is_given_up(node_id holder) const;
  /// Whether nobody can serve the log until a node comes back or an operator acts.
  bool is_stranded(log_id log) const;
  /// If not, there is a review then.
  bool has_passed(instant deadline);

  /// Rising, and not used by any other run of any node.
  std::uint64_t new_id() { return ++last_id_; }
  bool is_own_id(std::uint64_t id) const { return id > self.boot / 2 && id <= last_id_; }

  void send(node_id to, broker_message content) {
    if (to == self.id) return own_mail.push_back(std::move(content));
    if (to != 0) world.send(to, std::move(content));
  }

 private:
  std::uint64_t last_id_;
};

}  // namespace meander::overlay
