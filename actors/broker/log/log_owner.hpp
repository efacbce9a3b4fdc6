#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "actors/broker/log/holder_set.hpp"
#include "actors/broker/log/home_repair.hpp"

namespace meander::overlay {

/// What a broker's logs tell the rest of it.
class log_listener {
 public:
  virtual ~log_listener() = default;
  /// The log is served from now on, and every later batch will be released.
  virtual void opened(log_id log, std::uint64_t term, event_number tail) = 0;
  /// The batch has become durable.
  virtual void released(log_id log, std::uint64_t term, const logged_batch& entry) = 0;
};

/// A log's origin for one term: numbers events, drops repeats, and answers reads. It serves once all that it
/// has inherited is durable, and nobody sees an event before that is.
class log_owner {
 public:
  /// `copy` has been fenced with the term.
  log_owner(broker_context& context, store_client& store, disk_queue& disk, log_id log, log_copy& copy,
            log_listener& listener, holder_set::divergence_handler diverged);

  std::uint64_t term() const { return term_; }
  bool is_serving() const { return is_serving_; }
  bool has_synced_inheritance() const { return synced_.has_value(); }
  event_number tail() const { return copy_.durable(); }
  holder_set& copies() { return copies_; }
  home_repair& homes() { return homes_; }

  // These require that it is serving.
  void receive(node_id from, append_request& request);
  void receive(node_id from, const tail_request& request);
  void receive(node_id from, const home_query& query);
  /// Returns the read's size, in events, through `served`.
  void receive(node_id from, const read_request& request, const std::function<void(std::uint64_t)>& served);

 private:
  struct receipt {
    /// Due when the log is durable up to here.
    event_number upto = 0;
    node_id to = 0;
    append_done done;
    /// The memory that its request takes until then.
    std::size_t bytes = 0;
  };

  /// Of the publisher's last event here, or 0.
  std::uint64_t sequence_of(const std::string& publisher) const;
  void append(const std::string& publisher, std::uint64_t sequence, event_batch_ptr events);
  void await_own_sync();
  void advance();
  void answer_waiting();
  void save_durable_soon();
  void trim();
  void answer_read(node_id from, const read_request& request, std::vector<logged_batch> entries,
                   const std::function<void(std::uint64_t)>& served);
  void forget_home(const std::string& publisher);

  broker_context& context_;
  store_client& store_;
  disk_queue& disk_;
  log_id log_;
  std::uint64_t term_;
  log_copy& copy_;
  log_listener& listener_;
  recent_entries<logged_batch> recent_;
  holder_set copies_;
  publisher_marks publishers_;
  home_repair homes_{store_, log_, publishers_};

  event_number inherited_;
  /// How much of this node's own copy is synced. None until the fence is.
  std::optional<event_number> synced_;
  bool is_serving_ = false;
  bool awaits_expiry_ = false;
  bool awaits_saving_ = false;
  std::deque<receipt> receipts_;
  std::size_t waiting_bytes_ = 0;
  /// The nodes whose appends were dropped for want of room. They send them again when asked.
  std::set<node_id> turned_away_;
  std::map<node_id, tail_request> tail_requests_;
  lifetime life_;
};

}  // namespace meander::overlay
