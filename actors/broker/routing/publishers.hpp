#pragma once

// A node's publishers. Each has a home: the one log to which all its events go, through whichever node it
// uses, so that this log can keep their order and drop repeats. A named publisher's home is settled in the
// store, and is the log of the broker at which it first published. If the store has none, the logs are asked
// first.

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "actors/broker/overlay/registrar.hpp"
#include "actors/broker/routing/home_search.hpp"

namespace meander::overlay {

/// The publisher's end of a publication. No call may block, or call the broker.
class publisher_end {
 public:
  virtual ~publisher_end() = default;
  /// Once for each batch, in order. `sequence` is that of its last event.
  virtual void durable(std::uint64_t sequence, std::uint64_t repeats, std::size_t bytes) = 0;
  virtual void fail(failure cause) = 0;
};

class publishers {
 public:
  using id = std::uint64_t;

  publishers(broker_context& context, store_client& store, const registrar& membership);

  void open(id name, const std::string& publisher, std::shared_ptr<publisher_end> end);
  /// `lines` holds `count` events, at least one.
  void publish(id name, std::uint64_t first, std::uint64_t count, std::string lines);
  void close(id name);

  void review();
  void ask_again(log_id log);
  void link_up(node_id peer);
  void receive(const append_done& done);
  void receive(const home_answer& answer);

 private:
  struct pending_batch {
    id publication = 0;
    /// The sequence numbers that the log sees, and the publication's own for the last event.
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    std::uint64_t own_last = 0;
    std::string lines;
  };

  /// A stream of batches to one log. Publications without a name share one, which numbers their events, so
  /// that however many there are they take one place among the publishers that the log remembers.
  struct channel {
    std::string publisher;
    std::map<id, std::shared_ptr<publisher_end>> ends;
    instant opened_at{0};
    log_id home = 0;
    /// When the store was last known to have the home.
    std::uint64_t store_gaps = 0;
    bool is_calling = false;
    /// Begun when the store turns out to have no home for it.
    std::optional<home_search> search;
    /// The term whose owner has been sent all of the queue.
    std::uint64_t term = 0;
    std::deque<pending_batch> queue;

    bool is_unnamed() const { return publisher.starts_with(unnamed_mark); }
  };

  struct known_home {
    log_id log = 0;
    instant used_at{0};
    std::uint64_t store_gaps = 0;
  };

  void find_home(std::uint64_t key, channel& way);
  void settle_home(std::uint64_t key, log_id proposed);
  void move_in(std::uint64_t key, channel& way, log_id home);
  /// 0 if there is none to propose yet.
  log_id nearest_log() const;
  void send_all(std::uint64_t key, channel& way);
  void send(std::uint64_t key, const channel& way, std::size_t index);
  void fail(std::uint64_t key, const failure& cause);

  broker_context& context_;
  store_client& store_;
  const registrar& membership_;
  std::map<std::uint64_t, channel> channels_;
  std::map<id, std::uint64_t> channel_of_;
  /// By publisher. A client over HTTP opens a publication for each batch, which must not need the store.
  std::map<std::string, known_home> known_homes_;
  std::uint64_t unnamed_channel_ = 0;
  std::uint64_t unnamed_generation_ = 0;
  std::uint64_t unnamed_sequence_ = 0;
};

}  // namespace meander::overlay
