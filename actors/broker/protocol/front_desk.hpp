#pragma once

// Operators' requests. Any node takes them: it passes a join or a leave to the node that is meant, and
// gathers the status from all brokers.

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "actors/broker/protocol/disk_line.hpp"
#include "actors/broker/protocol/registrar.hpp"

namespace meander::overlay {

/// Where the database has the node's `membership_wish`.
inline constexpr const char* wish_key = "bw";

class front_desk {
 public:
  template <class T>
  using done = std::function<void(result<T>)>;

  front_desk(broker_context& context, store_line& store, disk_line& disk, registrar& membership)
      : context_(context), store_(store), disk_(disk), membership_(membership) {}

  void order(const std::string& node, membership_wish wish, done<std::uint64_t> then);
  void survey(done<overlay_status> then);

  void review();
  void link_down(node_id peer);
  void receive(node_id from, membership_order& order);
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
    /// Whether the wish is on disk, and with the registrar.
    bool is_wished = false;
  };

  struct open_survey {
    done<overlay_status> then;
    bool has_asked = false;
    std::set<node_id> awaited;
    std::map<node_id, broker_report> reports;
  };

  /// Calls `then` once this node knows all that the store held just now, or with the store's failure.
  void when_current(std::function<void(std::optional<failure>)> then);
  void conclude(std::uint64_t id, result<std::uint64_t> outcome);
  std::optional<failure> objection(const membership_order& order) const;
  bool is_fulfilled(bool joins) const;
  void ask_brokers(std::uint64_t id);
  void finish_survey(std::uint64_t id);

  broker_context& context_;
  store_line& store_;
  disk_line& disk_;
  registrar& membership_;
  /// Each returns true when it is done.
  std::vector<std::function<bool()>> waiting_;
  std::map<std::uint64_t, placed_order> placed_;
  std::map<std::uint64_t, taken_order> taken_;
  std::map<std::uint64_t, open_survey> surveys_;
};

}  // namespace meander::overlay
