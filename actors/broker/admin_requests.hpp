#pragma once

// Operators' requests. Any node takes them: it passes an order to the node that is meant, and
// gathers the status from all brokers.

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "actors/broker/log/log_ownership.hpp"
#include "actors/broker/overlay/registrar.hpp"

namespace meander::overlay {

/// Where the database has the node's `membership_wish`.
inline constexpr const char* wish_key = "bw";

class admin_requests {
 public:
  template <class T>
  using done = std::function<void(result<T>)>;

  admin_requests(broker_context& context, store_client& store, disk_queue& disk, registrar& membership,
                 log_ownership& logs)
      : context_(context), store_(store), disk_(disk), membership_(membership), logs_(logs) {}

  void order(const std::string& node, admin_order order, done<std::uint64_t> then);
  void survey(done<overlay_status> then);

  void review();
  void link_down(node_id peer);
  void receive(node_id from, admin_order& order);
  void receive(const order_done& outcome);
  void receive(node_id from, broker_report& report);

 private:
  struct placed_order {
    node_id node = 0;
    std::string name;
    done<std::uint64_t> then;
  };

  struct taken_order {
    node_id from = 0;
    bool joins = false;
    bool is_forced = false;
    /// Whether the wish is on disk, and with the registrar.
    bool is_wished = false;
  };

  struct open_survey {
    done<overlay_status> then;
    bool has_asked = false;
    std::set<node_id> awaited;
    std::map<node_id, broker_report> reports;
  };

  /// Calls `then` once this node knows all that the store held just now, and knows `asker` to be of the
  /// cluster; or with the store's failure. It gives up when the asker does.
  void when_current(node_id asker, std::function<void(std::optional<failure>)> then);
  void carry_out(node_id from, const admin_order& order);
  void conclude(std::uint64_t id, result<std::uint64_t> outcome);
  std::optional<failure> objection(const admin_order& order) const;
  std::optional<failure> objection_to_leaving() const;
  bool is_fulfilled(bool joins) const;
  void ask_brokers(std::uint64_t id);
  void finish_survey(std::uint64_t id);

  broker_context& context_;
  store_client& store_;
  disk_queue& disk_;
  registrar& membership_;
  log_ownership& logs_;
  /// Each returns true when it is done.
  std::vector<std::function<bool()>> waiting_;
  std::map<std::uint64_t, placed_order> placed_;
  std::map<std::uint64_t, taken_order> taken_;
  std::map<std::uint64_t, open_survey> surveys_;
};

}  // namespace meander::overlay
