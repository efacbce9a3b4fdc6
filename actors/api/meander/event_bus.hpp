#pragma once

// Publishing events to a cluster's brokers, and subscribing to them by content (docs/guide/pubsub.md). A
// program gets a bus from connect() in <meander/client.hpp>, and a component from its task_context.
//
// A publisher or subscriber is for one thread at a time. Its calls throw `unavailable` once the cluster has
// been out of reach for too long or refuses it, and it is then of no further use.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <meander/error.hpp>

namespace meander {

/// A line is not an event: one JSON object, of at most 1 MiB and 64 levels.
class event_error : public record_error {
 public:
  event_error(std::size_t line, const std::string& cause)
      : record_error("line " + std::to_string(line) + ": " + cause), line_(line) {}

  /// From 1.
  std::size_t line() const { return line_; }
  std::string_view cause() const {
    return std::string_view(what()).substr(std::string_view(what()).find(' ', 5) + 1);
  }

 private:
  std::size_t line_;
};

struct publisher_options {
  /// Events are numbered from `first` on. One is dropped if a publisher of this name has published that
  /// number or a higher one, so a program can safely publish all its events again. Optional.
  std::string name;
  std::uint64_t first = 1;
  /// Makes a call that waits throw `unavailable`.
  std::stop_token stop;
};

/// Subscribers get its events in order. Destroying it gives up those that are not yet durable.
class event_publisher {
 public:
  virtual ~event_publisher() = default;

  /// Takes one event, or JSON Lines; blank lines do not count. Returns how many. If it throws `event_error`
  /// it has taken none, and the publisher can go on. It waits only while 16 MiB are not yet durable.
  virtual std::size_t publish(std::string_view lines) = 0;
  /// Numbers the next event `number`, unless it would get a higher one.
  virtual void skip_to(std::uint64_t number) = 0;
  /// Waits until all are durable. Returns how many of them had been published before.
  virtual std::uint64_t flush() = 0;
};

struct subscriber_options {
  /// A name under which the cluster keeps what was acknowledged, and from where a later subscriber goes on.
  std::string durable;
  /// A cursor() to go on from, which wins over the durable one. With neither, the subscription starts now.
  std::string from;
  /// Makes a call that waits for the cluster throw `unavailable`.
  std::stop_token stop;
};

/// Events that had passed the retention when their turn came. Any number of them may have matched.
struct missed_events {
  /// The broker at which they were published, and their numbers there.
  std::string origin;
  std::uint64_t first = 0;
  std::uint64_t last = 0;

  std::string text() const {
    return "missed the events " + std::to_string(first) + " to " + std::to_string(last) + " of broker '" +
           origin + "', which had passed the retention or were lost with a disk";
  }
};

struct delivery {
  std::vector<missed_events> missed;
  /// As they were published. Valid until the next take().
  std::vector<std::string_view> events;
};

class event_subscriber {
 public:
  virtual ~event_subscriber() = default;

  /// What has come, or else what comes first within `patience`, or nothing. At most `most` of both together.
  virtual const delivery& take(std::chrono::milliseconds patience, std::size_t most = SIZE_MAX) = 0;
  /// The place just after what has been taken, as a line of text that holds at any node.
  virtual std::string cursor() const = 0;
  /// Of a durable subscriber: returns once the cluster has saved cursor().
  virtual void acknowledge() = 0;
};

/// Thread-safe. What it opens may outlive it.
class event_bus {
 public:
  virtual ~event_bus() = default;

  virtual std::unique_ptr<event_publisher> publisher(const publisher_options& how = {}) = 0;
  /// Returns once the subscription is active. Throws `expression_error` for a wrong selector, and
  /// `std::invalid_argument` for a wrong option.
  virtual std::unique_ptr<event_subscriber> subscribe(std::string_view selector,
                                                      const subscriber_options& how = {}) = 0;
  /// Deletes a durable subscription. False if there is none of that name.
  virtual bool forget(const std::string& durable) = 0;
};

/// Throws what subscribe() would for this selector.
void check_selector(std::string_view selector);

}  // namespace meander
