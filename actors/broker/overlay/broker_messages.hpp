#pragma once

// Every message between brokers (docs/internals/brokers.md). As between all actors, one is lost only when a
// link breaks, and the standing requests are repeated when it is up again.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "actors/broker/overlay/events.hpp"
#include "actors/broker/overlay/overlay_map.hpp"
#include "actors/broker/overlay/overlay_status.hpp"
#include "actors/broker/overlay/store_records.hpp"
#include "actors/replication/replica_messages.hpp"
#include "storage/base/codec.hpp"
#include "storage/metadata/store.hpp"

namespace meander::overlay {

/// All that is known of a batch in a log without reading it.
struct entry_head {
  event_number after = 0;
  event_number upto = 0;
  std::uint64_t term = 0;
  std::int64_t wall_ms = 0;
  std::uint32_t bytes = 0;
  std::string publisher;
  /// The publisher's number for the last event.
  std::uint64_t sequence = 0;

  void serialize(auto& archive) { archive(after, upto, term, wall_ms, bytes, publisher, sequence); }
};

struct logged_batch {
  entry_head head;
  event_batch_ptr events;

  /// Whether it stands for events that were lost with all their copies.
  bool is_gap() const { return events && events->size() == 0; }

  void serialize(encoder& write) const { write(head, events->lines()); }
  void serialize(decoder& read) {
    std::string lines;
    read(head, lines);
    events = std::make_shared<const event_batch>(std::move(lines), head.after);
  }
};

inline entry_number last_of(const logged_batch& entry) {
  return entry.head.upto;
}
inline std::size_t memory_of(const logged_batch& entry) {
  return entry.head.bytes + sizeof(logged_batch) + sizeof(event_batch);
}

/// A publisher's last event: its own number for it, and the log's.
struct publisher_mark {
  std::uint64_t sequence = 0;
  event_number number = 0;

  void serialize(auto& archive) { archive(sequence, number); }
};

using publisher_marks = std::map<std::string, publisher_mark>;

/// What is left of the events up to `start`, which have passed the retention.
struct log_base {
  event_number start = 0;
  /// Of the last of them.
  std::uint64_t term = 0;
  publisher_marks publishers;

  void serialize(auto& archive) { archive(start, term, publishers); }
};

inline entry_number last_of(const log_base& base) {
  return base.start;
}

// The store, through the node's own store caller.

struct store_call {
  enum class kind : std::uint8_t { get, list, test_and_set, grant_lease, renew_lease, revoke_lease, watch };

  kind what = kind::get;
  std::string key;
  revision expected = 0;
  std::optional<std::string> value;
  lease_id lease = 0;
  std::uint64_t id = 0;

  void serialize(auto& archive) { archive(what, key, expected, value, lease, id); }
};

struct stored_value {
  std::string key;
  std::string value;
  revision modified = 0;

  void serialize(auto& archive) { archive(key, value, modified); }
};

struct store_answer {
  std::uint64_t id = 0;
  std::optional<failure> failed;
  /// For a get, none if the key is absent.
  std::vector<stored_value> found;
  /// The new revision, or the lease.
  std::int64_t number = 0;

  void serialize(auto& archive) { archive(id, failed, found, number); }
};

struct store_touched {
  std::string prefix;

  void serialize(auto& archive) { archive(prefix); }
};

// Routing, between neighbours.

/// Someone behind the sender wants these sources' events that match.
struct advertisement {
  std::string selector;
  source_set sources;

  void serialize(auto& archive) { archive(selector, sources); }
};

/// Travels behind a broker's advertisements to each of the sources, which then confirm it.
struct marker {
  node_id broker = 0;
  std::uint64_t token = 0;
  source_set sources;

  void serialize(auto& archive) { archive(broker, token, sources); }
};

/// Asks for an update reply, and for advertisements from then on.
struct sender_request {
  std::uint64_t epoch = 0;

  void serialize(auto& archive) { archive(epoch); }
};

struct interest {
  std::uint64_t epoch = 0;
  /// After a gap in these, only an update reply counts.
  std::uint64_t serial = 0;
  /// An update reply replaces all earlier advertisements; anything else adds to them.
  bool is_update_reply = false;
  std::vector<advertisement> advertisements;
  std::vector<marker> markers;

  void serialize(auto& archive) { archive(epoch, serial, is_update_reply, advertisements, markers); }
};

/// A stretch of a log, on its way down the tree of `source`.
struct event_range {
  std::uint64_t epoch = 0;
  broker_index source = 0;
  log_id log = 0;
  std::uint64_t term = 0;
  event_number after = 0;
  event_number upto = 0;

  void serialize(auto& archive) { archive(epoch, source, log, term, after, upto); }
};

/// All events of the range that the receiver has advertised for.
struct forwarded {
  event_range range;
  std::string lines;
  std::vector<event_number> numbers;
  /// The bytes of events that the sender has sent this way, these included.
  std::uint64_t offset = 0;

  void serialize(auto& archive) { archive(range, lines, numbers, offset); }
};

struct forward_credit {
  std::uint64_t offset = 0;

  void serialize(auto& archive) { archive(offset); }
};

/// A link on the way from these sources broke, so events may have been lost.
struct route_cut {
  std::uint64_t epoch = 0;
  source_set sources;

  void serialize(auto& archive) { archive(epoch, sources); }
};

// To a log's owner, and its answers.

struct append_request {
  log_id log = 0;
  std::uint64_t channel = 0;
  std::string publisher;
  /// The log must have the publisher's events up to this one, or else a request was lost on the way.
  std::uint64_t previous = 0;
  std::uint64_t first = 0;
  std::string lines;

  void serialize(auto& archive) { archive(log, channel, publisher, previous, first, lines); }
};

struct append_done {
  std::uint64_t channel = 0;
  std::uint64_t sequence = 0;
  std::uint64_t repeats = 0;

  void serialize(auto& archive) { archive(channel, sequence, repeats); }
};

struct tail_request {
  log_id log = 0;
  std::uint64_t token = 0;
  /// The answer waits until the log has this event.
  event_number least = 0;

  void serialize(auto& archive) { archive(log, token, least); }
};

/// The last durable event, as it was some time after the receiver had made `token`.
struct log_tail {
  log_id log = 0;
  std::uint64_t term = 0;
  event_number tail = 0;
  std::uint64_t token = 0;
  /// If not 0, this confirms a marker: in this epoch and term, the tree brings all that follows the tail.
  std::uint64_t epoch = 0;

  void serialize(auto& archive) { archive(log, term, tail, token, epoch); }
};

struct read_request {
  log_id log = 0;
  std::uint64_t id = 0;
  event_number after = 0;
  /// Roughly the most that is wanted. The owner has a limit of its own.
  std::uint64_t budget_bytes = UINT64_MAX;

  void serialize(auto& archive) { archive(log, id, after, budget_bytes); }
};

struct read_result {
  log_id log = 0;
  std::uint64_t id = 0;
  event_number start = 0;
  event_number tail = 0;
  /// From the batch that holds the first event asked for, or else from the log's start.
  std::vector<logged_batch> entries;

  void serialize(auto& archive) { archive(log, id, start, tail, entries); }
};

/// The sender has dropped a request for this log, and would now serve it.
struct ask_again {
  log_id log = 0;

  void serialize(auto& archive) { archive(log); }
};

/// The sender has dropped a request for this log, and cannot serve until a node comes back or an operator
/// acts.
struct log_blocked {
  log_id log = 0;
  std::uint64_t term = 0;
  /// The last event that it knows to be durable.
  event_number tail = 0;

  void serialize(auto& archive) { archive(log, term, tail); }
};

struct home_query {
  log_id log = 0;
  std::uint64_t channel = 0;
  std::string publisher;

  void serialize(auto& archive) { archive(log, channel, publisher); }
};

struct home_answer {
  log_id log = 0;
  std::uint64_t channel = 0;
  /// Of the publisher's last event in the log, or 0.
  std::uint64_t sequence = 0;

  void serialize(auto& archive) { archive(log, channel, sequence); }
};

// From a log's owner to its other holders, and back.

struct copy_request {
  log_id log = 0;
  /// In a request that opens a session, or discards.
  std::optional<log_record> record;
  replica_write<logged_batch, log_base> write;
  /// The copy is to be dropped. Of the write, only the term counts.
  bool discards = false;

  void serialize(auto& archive) { archive(log, record, write, discards); }
};

struct copy_done {
  log_id log = 0;
  replica_ack ack;

  void serialize(auto& archive) { archive(log, ack); }
};

/// The sender has a copy and is not a holder. Only the owner knows whether it is about to be one.
struct spare_copy {
  log_id log = 0;
  log_position durable;

  void serialize(auto& archive) { archive(log, durable); }
};

/// The owner cannot read its own copy of the batches that follow `after`.
struct mend_request {
  log_id log = 0;
  event_number after = 0;
  std::uint64_t budget_bytes = 0;

  void serialize(auto& archive) { archive(log, after, budget_bytes); }
};

struct mend_result {
  log_id log = 0;
  std::vector<logged_batch> entries;

  void serialize(auto& archive) { archive(log, entries); }
};

// From a log's new owner, before it serves, to any node, and back.

struct copy_query {
  log_id log = 0;
  std::uint64_t id = 0;
  log_record record;

  void serialize(auto& archive) { archive(log, id, record); }
};

struct copy_state {
  log_id log = 0;
  std::uint64_t id = 0;
  std::optional<log_record> record;
  replica_state state;
  log_position durable;
  /// The last event that the sender's subscribers know of.
  event_number seen = 0;

  void serialize(auto& archive) { archive(log, id, record, state, durable, seen); }
};

struct fetch_request {
  log_id log = 0;
  std::uint64_t id = 0;
  log_position after;

  void serialize(auto& archive) { archive(log, id, after); }
};

struct fetch_result {
  log_id log = 0;
  std::uint64_t id = 0;
  /// Whether the sender's copy goes on from the position that was asked for.
  bool follows = false;
  std::optional<log_base> base;
  std::vector<logged_batch> entries;

  void serialize(auto& archive) { archive(log, id, follows, base, entries); }
};

// What nodes remember of durable subscriptions.

struct durable_note {
  std::string name;
  durable_record record;

  void serialize(auto& archive) { archive(name, record); }
};

struct durable_query {
  std::uint64_t id = 0;
  std::string name;

  void serialize(auto& archive) { archive(id, name); }
};

struct durable_answer {
  std::uint64_t id = 0;
  std::optional<durable_record> record;

  void serialize(auto& archive) { archive(id, record); }
};

// Operators' requests, passed to the node that they concern.

struct admin_order {
  enum class kind : std::uint8_t { leave, join, accept_loss };

  kind what = kind::leave;
  std::vector<std::string> neighbors;
  /// Whether to leave even if no other broker can take the logs.
  bool is_forced = false;
  std::uint64_t id = 0;

  void serialize(auto& archive) { archive(what, neighbors, is_forced, id); }
};

struct order_done {
  std::uint64_t id = 0;
  std::optional<failure> failed;
  std::uint64_t epoch = 0;

  void serialize(auto& archive) { archive(id, failed, epoch); }
};

struct report_request {
  std::uint64_t id = 0;

  void serialize(auto& archive) { archive(id); }
};

struct broker_report {
  std::uint64_t id = 0;
  broker_status broker;
  /// Of the directory of logs, as it knows it.
  revision logs_revision = 0;
  /// Those that it owns, without the names.
  std::map<log_id, event_log_status> logs;
  std::map<std::uint64_t, change_status> changes;

  void serialize(auto& archive) { archive(id, broker, logs_revision, logs, changes); }
};

/// The order is part of the wire format.
using broker_message =
    std::variant<store_call, store_answer, store_touched, sender_request, interest, forwarded, forward_credit,
                 route_cut, append_request, append_done, tail_request, log_tail, read_request, read_result,
                 ask_again, log_blocked, home_query, home_answer, copy_request, copy_done, spare_copy,
                 mend_request, mend_result, copy_query, copy_state, fetch_request, fetch_result, durable_note,
                 durable_query, durable_answer, admin_order, order_done, report_request, broker_report>;

/// Messages whose order matters share a lane.
inline lane lane_for(const broker_message& content) {
  const bool bulky =
      std::holds_alternative<forwarded>(content) || std::holds_alternative<read_result>(content) ||
      std::holds_alternative<append_request>(content) || std::holds_alternative<copy_request>(content) ||
      std::holds_alternative<mend_result>(content) || std::holds_alternative<fetch_result>(content);
  return bulky ? lane::bulk : lane::control;
}

}  // namespace meander::overlay
