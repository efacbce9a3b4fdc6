#pragma once

// Spreads interest towards the sources, against the flow of events (SIENA's combined broadcast and
// content-based scheme). Each epoch starts afresh: a broker sends its neighbours a sender request, and each
// answers with an update reply, which is all that it wants across that link. From then on, new interest goes
// as receiver advertisements, unless an earlier one covers it. When interest has ended, a new update reply
// prunes it.
//
// Markers take the same way, behind the advertisements. So when a source has a broker's marker, every hop
// between them forwards all that this broker wanted when it made the marker, for the rest of the epoch.

#include <functional>
#include <map>
#include <vector>

#include "actors/broker/overlay/broker_context.hpp"
#include "actors/broker/routing/interest_table.hpp"

namespace meander::overlay {

class advertiser {
 public:
  struct link {
    broker_index index = 0;
    /// The sources whose events come to us through this neighbour.
    source_set upstream;

    /// What the neighbour wants of us, and the serial number that its next message must have.
    interest_table wanted;
    std::optional<std::uint64_t> next_serial;

    /// Whether it has asked what we want, and what we have told it or are about to.
    bool has_asked = false;
    interest_table told;
    interest unsent;
  };

  struct hooks {
    /// Shows the selectors of this broker's own subscribers.
    std::function<void(const std::function<void(const selector&)>&)> own_interest;
    /// A broker's marker has arrived here, as its source.
    std::function<void(node_id broker, std::uint64_t token)> marked;
  };

  advertiser(broker_context& context, hooks outside);

  /// Forgets all, and takes up the context's map.
  void begin_epoch();
  /// 0 while this run of the node is not in the overlay.
  std::uint64_t epoch() const { return epoch_; }
  broker_index own_index() const { return own_index_; }
  std::map<node_id, link>& links() { return links_; }
  const std::map<node_id, link>& links() const { return links_; }
  /// The latest token of each broker whose marker has arrived.
  std::map<node_id, std::uint64_t> arrived_markers() const;

  void want(const selector& wanted);
  /// Some of the own subscribers have gone.
  void want_less();
  void mark(std::uint64_t token);

  void link_up(node_id peer);
  void receive(node_id from, const sender_request& request);
  void receive(node_id from, const interest& news);

  bool is_at_rest() const;

 private:
  /// One broker's latest token for each source.
  using marker_state = std::map<std::uint64_t, source_set, std::greater<>>;

  void spread(const selector& wanted, const source_set& sources);
  void spread(const marker& sign);
  interest_table needs_across(const link& way) const;
  void send_update_reply(node_id to, link& way, interest_table needs);
  void flush();
  void prune();

  broker_context& context_;
  hooks outside_;
  deferred_task flush_;
  deferred_task prune_;
  std::uint64_t epoch_ = 0;
  broker_index own_index_ = 0;
  std::map<node_id, link> links_;
  std::map<node_id, marker_state> markers_;
  /// The epochs of sender requests, which may come before we know of that epoch.
  std::map<node_id, std::uint64_t> requests_;
};

}  // namespace meander::overlay
