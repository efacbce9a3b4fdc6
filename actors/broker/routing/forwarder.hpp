#pragma once

// Passes events down their source's tree, to the neighbours that have advertised for them. Each message
// states the stretch of the log that it stands for, so that a receiver can tell events that it did not want
// from events that it did not get. Nothing here waits or is sent again: whoever finds a gap reads the log.

#include <map>

#include "actors/broker/routing/advertiser.hpp"
#include "actors/broker/routing/parsed_batch.hpp"

namespace meander::overlay {

class forwarder {
 public:
  forwarder(broker_context& context, advertiser& routes);

  void begin_epoch();
  void pass_on(const event_range& range, parsed_batch& content);
  /// Tells the brokers further down these sources' trees that they may have lost events.
  void pass_on(const route_cut& cut);

  /// Credits the sender now and then.
  void note_received(node_id from, const forwarded& message);
  void receive(node_id from, const forward_credit& credit);
  void link_up(node_id peer);

  void report(broker_status& status) const;

 private:
  /// It outlasts epochs.
  struct traffic {
    std::uint64_t events = 0;
    std::uint64_t bytes = 0;
    std::uint64_t credited = 0;
    /// The offset that we last credited in the other direction.
    std::uint64_t echoed = 0;
  };

  /// The stretch of a log that a neighbour has not been told of, and in which nothing matched.
  struct untold {
    event_range range;
    bool is_news = false;
  };

  void forward(node_id to, interest_table& wanted, const event_range& range, parsed_batch& content);
  void announce();

  broker_context& context_;
  advertiser& routes_;
  deferred_task announce_;
  std::map<node_id, traffic> traffic_;
  std::map<std::pair<node_id, log_id>, untold> untold_;
};

}  // namespace meander::overlay
