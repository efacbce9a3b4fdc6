#pragma once

// How the rest of a process uses its node's broker. Any node will do: one that is not in the overlay
// publishes to a broker's log, and follows the logs for its subscribers. So a broker's leaving ends nothing.
//
// Everything here is thread-safe, and a call blocks only for the `patience` that it is given. With none it
// never does, which is how code in the simulator must call. A `wake` or `done` callback runs on the broker's
// thread, and must not block.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/broker/matching/selector.hpp"
#include "actors/broker/overlay/events.hpp"
#include "actors/broker/overlay/overlay_status.hpp"
#include "storage/base/clock.hpp"
#include "storage/base/result.hpp"

namespace meander {

class message_router;

/// A stream of events into the overlay, which subscribers get in this order. While a log or the store is out
/// of reach, batches wait. Destroying it abandons those that are not yet durable: a prefix of them is
/// published.
class publication {
 public:
  static constexpr std::size_t max_batch_bytes = std::size_t{4} << 20;
  static constexpr std::size_t max_pending_bytes = std::size_t{64} << 20;
  static constexpr std::size_t max_publisher_bytes = 256;

  struct progress {
    /// The sequence number of the last event up to which all of this publication's are durable.
    std::uint64_t durable = 0;
    /// How many of them had been published before, and were dropped. A batch that was sent again after its
    /// log changed hands may count too.
    std::uint64_t repeats = 0;
    std::size_t pending_bytes = 0;
  };

  virtual ~publication() = default;

  /// `lines` are events that check_event() accepts, each with a newline. They have the sequence numbers from
  /// `first` on, which is at least 1 and above all earlier ones of this publication. Breaking a limit fails
  /// the publication.
  virtual void publish(std::uint64_t first, std::string lines) = 0;
  /// Waits until at most `pending_bytes` are not yet durable, or `patience` has passed. A failure is final:
  /// `conflict` if the overlay has no broker, `invalid` for a broken limit, `unavailable` if the node ends.
  virtual result<progress> await(std::size_t pending_bytes, duration patience) = 0;
};

struct subscribe_options {
  /// A name under which the store keeps the acknowledged cursor. A later subscription of that name, at any
  /// node, goes on from there, and this one fails with `conflict` when it next saves.
  std::string durable;
  /// Where to go on. It wins over a durable cursor, and leaves that as it is. With neither, the subscription
  /// starts now. One past the end of a log fails with `invalid`.
  std::optional<event_cursor> from;
  /// Roughly the memory for notices that are not yet taken. Beyond it events wait in their logs.
  std::size_t window_bytes = std::size_t{8} << 20;
  /// Optional: take() or saved() has news.
  std::function<void()> wake;
  /// Optional: a name that is this client's alone. One that `resumes` fails with `conflict` unless it was the
  /// last to hold the durable name.
  std::string client;
  bool resumes = false;
};

/// Destroying it unsubscribes. The last acknowledged cursor is still saved.
class subscription {
 public:
  static constexpr std::size_t max_durable_name_bytes = 256;

  virtual ~subscription() = default;

  /// The notices that wait, or else those that come first within `patience`, or none. Taking them is the
  /// credit for more. A failure comes after all earlier notices, and is final.
  virtual result<std::vector<subscriber_notice>> take(duration patience) = 0;
  /// For a durable subscription: has `cursor` saved soon.
  virtual void acknowledge(event_cursor cursor) = 0;
  /// Whether the last acknowledged cursor is in the store, or gets there within `patience`.
  virtual result<bool> saved(duration patience) = 0;
};

/// Cheap to copy. It, and what it opens, may outlive the node.
class broker_port {
 public:
  /// Called exactly once; with `unavailable` if the node ends, or after 30 s.
  template <class T = std::monostate>
  using done = std::function<void(result<T>)>;

  explicit broker_port(message_router& router);

  /// An event is dropped if its `publisher` has published that sequence number or a higher one before,
  /// through any node. An empty name is like one that was never used. `wake` says that await() has news.
  std::unique_ptr<publication> open_publication(std::string publisher, std::function<void()> wake = {}) const;
  std::unique_ptr<subscription> subscribe(selector wanted, subscribe_options how = {}) const;
  /// Fails with `missing` if there is no such durable subscription.
  void forget_durable(std::string name, done<> then) const;

  /// Makes the node of that name a broker, or gives a broker other neighbours. Without any they are chosen.
  /// Gives the epoch from which that holds. Fails with `missing` for an unknown node or neighbour.
  void join(std::string node, std::vector<std::string> neighbors, done<std::uint64_t> then) const;
  /// Done when the node is out of the overlay, and other brokers, if there are any, have its logs. Fails with
  /// `conflict` for the last broker, and for one that can hand the only copy of a log to no other.
  void leave(std::string node, done<std::uint64_t> then) const;
  /// Takes up to a second if a broker does not answer.
  void status(done<overlay_status> then) const;

  // The same, and these wait for the outcome.
  result<> forget_durable(std::string name) const;
  result<std::uint64_t> join(std::string node, std::vector<std::string> neighbors) const;
  /// With `force` there is no such refusal. The logs stay on the node's disk.
  result<std::uint64_t> leave(std::string node, bool force = false) const;
  /// Has the node go on with the logs that it has stopped because events are lost. Fails with `conflict` if
  /// there are none.
  result<std::uint64_t> accept_loss(std::string node) const;
  result<overlay_status> status() const;

 private:
  std::shared_ptr<message_router> router_;
};

}  // namespace meander
