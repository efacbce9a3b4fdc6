#pragma once

// What a log's new owner does before it serves, if its own copy may lack acknowledged events. It asks every
// node for its copy's state, and fetches the latest history. It needs the word of one holder that is a
// witness, or else that of all holders that are still in the cluster. If events are then known of that no
// copy has, it stops until an operator accepts their loss.

#include <map>
#include <optional>
#include <set>
#include <string>

#include "actors/broker/log/log_copy.hpp"
#include "actors/broker/overlay/disk_queue.hpp"
#include "actors/broker/overlay/node_query.hpp"
#include "actors/broker/overlay/store_client.hpp"

namespace meander::overlay {

class log_recovery {
 public:
  /// `copy` has been fenced with the term of the log's record.
  log_recovery(broker_context& context, store_client& store, disk_queue& disk, log_id log, log_copy& copy);

  std::uint64_t term() const { return term_; }
  /// Takes the next step. Returns true when the copy may be served.
  bool review();
  void link_changed(node_id peer);
  void receive(node_id from, const copy_state& state);
  void receive(node_id from, fetch_result& result);

  /// What it waits for, and the way out; empty if that is only the next answer.
  const std::string& trouble() const { return trouble_; }
  /// Whether it will not go on until a node comes back or an operator acts.
  bool is_blocked() const { return is_blocked_; }
  /// Has it go on without the events for which it has stopped. Returns false if it has not.
  bool accept_loss();
  /// The nodes whose copies have another history, which was given up.
  const std::set<node_id>& overruled() const { return overruled_; }

 private:
  struct fetch {
    node_id source = 0;
    log_position after;
    /// Whether the source has the latest history, and not merely more events.
    bool is_latest = false;
    std::uint64_t id = 0;
  };

  /// The last event that someone is known to have had.
  struct sighting {
    event_number number = 0;
    std::string by;
  };

  bool has_heard_all_holders();
  std::optional<fetch> next_fetch() const;
  void send_fetch();
  bool has_read_cursors();
  bool lacks_nothing();
  void note_sighting(event_number number, const std::string& by);

  broker_context& context_;
  store_client& store_;
  disk_queue& disk_;
  log_id log_;
  std::uint64_t term_;
  log_copy& copy_;
  std::uint64_t id_;
  node_query node_query_;
  std::map<node_id, copy_state> states_;
  std::optional<fetch> fetching_;
  /// The nodes whose copies do not go on from this one's end; and from its durable events.
  std::set<node_id> unrelated_;
  std::set<node_id> diverged_;
  std::set<node_id> overruled_;
  std::optional<node_id> unreadable_;
  enum class cursors : std::uint8_t { unread, reading, read } cursors_ = cursors::unread;
  sighting sighting_;

  std::string trouble_;
  bool is_blocked_ = false;
  bool has_stopped_ = false;
  bool is_loss_accepted_ = false;
  lifetime life_;
};

}  // namespace meander::overlay
