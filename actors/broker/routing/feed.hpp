#pragma once

// One log, as it comes to all of a broker's subscribers that are level with it: each event once, and in
// order.
//
// The tree is believed only while the log's owner has confirmed a marker that is as new as the newest of
// those subscribers, in the present epoch and term, and only for the events after the tail that it gave.
// Whatever the tree does not vouch for is read from the log.

#include <deque>
#include <optional>

#include "actors/broker/overlay/broker_context.hpp"
#include "actors/broker/routing/parsed_batch.hpp"

namespace meander::overlay {

class feed_reader {
 public:
  virtual ~feed_reader() = default;
  /// The rows of `content` hold every wanted event after `after` up to `upto`, and perhaps earlier ones.
  virtual void take(log_id log, event_number after, event_number upto, parsed_batch& content) = 0;
  virtual void miss(log_id log, event_number after, event_number upto) = 0;
};

class feed {
 public:
  feed(broker_context& context, log_id log, feed_reader& reader)
      : context_(context), log_(log), reader_(reader) {}

  node_id owner() const { return owner_; }
  /// The subscribers that are level with the feed have had all up to here.
  event_number position() const { return position_; }
  /// The highest number known to be durable.
  event_number tail() const { return tail_; }
  /// tail() is at least what it was when this token was made.
  std::uint64_t heard_token() const { return heard_token_; }
  /// The term of the owner that answered it.
  std::uint64_t heard_term() const { return heard_term_; }
  /// Whether it gets its events from the tree alone, or nobody needs them.
  bool is_at_rest() const { return level_ == 0 || (is_trusted() && read_ == 0); }

  /// Whether a read from `cursor` brought nothing because its owner has been replaced, and lacks what the
  /// successor has. Such a read stays open, and is sent again when the directory names the successor.
  bool is_from_replaced_owner(const read_result& result, event_number cursor) const {
    return result.entries.empty() && result.start <= cursor && result.tail < tail_;
  }

  /// Makes a subscriber level with the feed, if that leaves it no gap. `token` was made after its interest.
  bool admit(event_number cursor, std::uint64_t token);
  void release() { --level_; }

  /// Returns whether the requests to the owner must be made again.
  bool learn_owner(node_id owner, std::uint64_t term);
  void ask_again();
  /// Asks the owner itself, since the tree is slow to bring it the marker.
  void ask_for_tail(std::uint64_t token);
  /// Only a confirmation of this token, or a later one, makes the tree believed again.
  void distrust(std::uint64_t token);

  void receive(const event_range& range, parsed_batch& content);
  void receive(const log_tail& news);
  /// Returns false if the read was not this feed's own.
  bool receive(const read_result& result);
  void note_tail(event_number tail);
  void advance();

 private:
  struct confirmation {
    std::uint64_t epoch = 0;
    std::uint64_t term = 0;
    std::uint64_t token = 0;
    event_number tail = 0;
  };

  struct held_range {
    event_range range;
    event_batch_ptr events;
  };

  bool is_trusted() const;
  bool counts(const event_range& range) const;
  void consume(event_number upto, parsed_batch& content);
  void drop_first_held();

  broker_context& context_;
  log_id log_;
  feed_reader& reader_;
  node_id owner_ = 0;
  std::uint64_t term_ = 0;
  event_number position_ = 0;
  event_number tail_ = 0;
  /// How many subscribers are level with it.
  std::size_t level_ = 0;

  std::uint64_t needed_token_ = 0;
  std::uint64_t heard_token_ = 0;
  std::uint64_t heard_term_ = 0;
  confirmation confirmed_;
  event_number trusted_after_ = 0;
  /// What the tree brings while the log is read, so that the two can meet.
  std::deque<held_range> held_;
  std::size_t held_bytes_ = 0;

  /// The standing requests to the owner.
  std::uint64_t read_ = 0;
  event_number awaited_ = 0;
  std::uint64_t asked_token_ = 0;
};

}  // namespace meander::overlay
