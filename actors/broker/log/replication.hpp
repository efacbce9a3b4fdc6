#pragma once

// How a log's owner keeps the other copies. An event is durable once every recorded holder has synced it. So
// a holder is waited for until the store no longer names it, and a new one from before the store names it. A
// new one is filled while events flow.

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "actors/broker/log/log_reader.hpp"

namespace meander::overlay {

/// The brokers that should hold a log, best first: its founder, its owner, its holders, and then the next by
/// id.
std::vector<node_id> wanted_holders(const broker_context& context, log_id log, const log_record& record);

class replication {
 public:
  /// Is told of a node that has durable events which the owner lacks. Returns whether to discard them.
  using divergence_handler = std::function<bool(node_id)>;

  /// `progressed` is told that copied_by_all() may have risen.
  replication(broker_context& context, log_id log, const log_copy& copy, log_reader& reader,
              std::function<void()> progressed, divergence_handler diverged);

  /// Follows the record in the context.
  void review();
  /// Whether the record should be written, as changed here. It may be, from now on.
  bool amend(log_record& record);
  bool is_settled() const;

  /// Sends the log's new batches, or its new base.
  void send_news();
  /// Has the holders save how much is durable.
  void send_durable();
  void reopen(node_id peer);
  void receive(node_id from, const copy_done& done);
  void receive(node_id from, const spare_copy& offer);

  /// The highest number if there are no other copies to wait for.
  event_number copied_by_all() const;

 private:
  struct follower {
    std::uint64_t session = 0;
    std::uint64_t serial = 0;
    /// None until it has said where to begin.
    std::optional<event_number> sent;
    event_number sent_base = 0;
    bool is_fetching = false;
    event_number copied = 0;

    /// It has been sent all, and gets each new batch at once.
    bool is_in_step = false;
    bool is_recorded = false;
    /// The directory's revision on which a write that names it was based, until a later one is known.
    std::optional<revision> proposed_on;

    bool is_awaited() const { return is_in_step || is_recorded || proposed_on; }
  };

  void open(node_id node, follower& state);
  void feed(node_id node, follower& state);
  void fetch_for(node_id node, follower& state, event_number after);
  void write(node_id node, follower& state, std::vector<logged_batch> entries);
  std::vector<node_id> absent_after(const log_record& record, const std::vector<node_id>& holders) const;
  bool has_caught_up(node_id node) const;
  copy_request request(copy_request::kind what) const;

  broker_context& context_;
  log_id log_;
  std::uint64_t term_;
  event_number inherited_;
  const log_copy& copy_;
  log_reader& reader_;
  std::function<void()> progressed_;
  divergence_handler diverged_;
  std::vector<node_id> wanted_;
  std::map<node_id, follower> followers_;
  lifetime life_;
};

}  // namespace meander::overlay
