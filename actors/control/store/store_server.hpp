#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/control/store/store_messages.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// The store's state on one server, and on the leader the calls, leases and watches.
///
/// Calls are served in rounds, one at a time. A round is one entry of the log, with the writes that have
/// gathered. Reads are answered when it is committed, which shows that this server still led after they came.
class store_server {
 public:
  explicit store_server(store_msg::sender send) : send_(std::move(send)) {}

  void apply(const std::string& command);
  std::string save() const;
  void restore(const std::string& saved);

  /// Returns the first round's command.
  std::string begin_leading(std::uint64_t generation);
  /// Fails the calls that are waiting.
  void stop_leading(const std::string& cause);
  bool leads() const { return leads_; }

  void receive(node_id from, store_msg::call call, instant now);
  void receive(node_id from, store_msg::watching wish);
  void link_down(node_id peer) { watchers_.erase(peer); }

  /// Requires that the last command has been applied.
  void finish_round(instant now);
  /// The next command, if there is work. A sole voter needs none to read.
  std::optional<std::string> start_round(instant now, bool is_sole_voter);
  std::optional<instant> next_deadline() const;

 private:
  struct caller {
    node_id node = 0;
    store_msg::call call;
  };

  void answer(const caller& who, store_reply reply);
  store_reply read(const store_request& request, instant now);

  store_msg::sender send_;
  store_state state_;
  bool leads_ = false;
  /// Whether the first round is over, after which the state has all that was ever committed.
  bool is_current_ = false;
  std::vector<caller> waiting_;
  std::vector<caller> round_;
  /// To the writes of the last command.
  std::vector<store_reply> replies_;
  std::vector<std::string> changed_;
  std::map<node_id, std::set<std::string>> watchers_;
  /// A new leader gives every lease its whole lifetime.
  std::map<lease_id, instant> deadlines_;
};

}  // namespace meander
