#pragma once

// A node's subscriptions. For each log, a subscriber is either level with the broker's feed, and then costs
// nothing but its matches; or it is behind, because it has resumed or has run out of credit, and then reads
// the log for itself, as its credit allows. So a frozen subscriber is only a cursor.

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "actors/broker/overlay/store_client.hpp"
#include "actors/broker/routing/advertiser.hpp"
#include "actors/broker/routing/feed.hpp"

namespace meander::overlay {

/// Takes a notice, and the credit that it uses up. It must not call the broker.
using notice_sink = std::function<void(subscriber_notice, std::size_t weight)>;
/// Is told why a subscription was ended before it began.
using refusal_sink = std::function<void(failure)>;

class subscribers final : feed_reader {
 public:
  using id = std::uint64_t;

  subscribers(broker_context& context, store_client& store, advertiser& routes);

  /// It has no credit yet, which only the first notice does not need.
  void add(id name, selector wanted, std::optional<event_cursor> from, notice_sink sink, refusal_sink refuse);
  void grant(id name, std::size_t credit);
  void remove(id name);
  void for_each_selector(const std::function<void(const selector&)>& visit) const;

  void review();
  /// Has the tree confirmed anew, for the logs of these sources.
  void distrust(const source_set& sources);
  void ask_again(log_id log);
  void link_up(node_id peer);
  void receive(const event_range& range, parsed_batch& content);
  void receive(node_id from, const log_tail& news);
  void receive(const read_result& result);
  void receive(const log_blocked& news);

  /// The last event of the log that is known here to be durable.
  event_number last_seen(log_id log) const;
  /// The cursor, moved back to where the subscriber can have come.
  event_cursor within_reach(id name, event_cursor cursor) const;
  bool is_at_rest() const;
  void report(broker_status& status) const;

 private:
  /// A subscriber's place in one log.
  struct place {
    /// As it was last told. If it is level, it has come as far as the feed, if that is further.
    event_number cursor = 0;
    bool is_level = false;
    std::uint64_t read = 0;
  };

  struct subscriber {
    selector wanted;
    notice_sink sink;
    refusal_sink refuse;
    /// Made after its interest was advertised.
    std::uint64_t token = 0;
    instant added_at{0};
    bool is_resumed = false;
    bool is_active = false;
    std::int64_t credit = 0;
    std::map<log_id, place> places;
    /// Its matches in the batch at hand.
    std::vector<std::uint32_t> rows;
  };

  struct own_read {
    id reader = 0;
    log_id log = 0;
  };

  void take(log_id log, event_number after, event_number upto, parsed_batch& content) override;
  void miss(log_id log, event_number after, event_number upto) override;
  feed& feed_of(log_id log, node_id owner, std::uint64_t term);
  void activate_ready();
  /// Activates it, unless its cursor is past the end of a log.
  void check_start(id name, subscriber& starter);
  void activate(id name, subscriber& starter);
  void catch_up(id name, subscriber& reader, log_id log);
  void send_read(const subscriber& reader, log_id log);
  void serve_read(subscriber& reader, const read_result& result);
  /// Whether a level subscriber can be told more. If not, it falls behind at `after`.
  bool keeps_up(subscriber& reader, log_id log, event_number after);
  void tell(subscriber& reader, notice::events news);
  void tell_missed(subscriber& reader, log_id log, event_number upto);
  void tell_progress();

  broker_context& context_;
  store_client& store_;
  advertiser& routes_;
  deferred_task activate_;
  deferred_task progress_;
  std::map<id, subscriber> all_;
  /// By token.
  std::map<std::uint64_t, id> starting_;
  std::map<std::uint64_t, own_read> reads_;
  std::map<log_id, feed> feeds_;
  matcher index_;
  std::vector<matcher::id> found_;
  std::uint64_t delivered_ = 0;
};

}  // namespace meander::overlay
