#pragma once

// What `meander broker status` shows. Counts start at 0 with each run of a node.

#include <cstdint>
#include <string>
#include <vector>

namespace meander {

/// One direction of a link: what a broker has sent to a neighbour.
struct link_status {
  std::string to;
  bool up = false;
  std::uint64_t events = 0;
  std::uint64_t bytes = 0;
  /// The selectors by which the broker now forwards to that neighbour.
  std::uint64_t advertisements = 0;

  void serialize(auto& archive) { archive(to, up, events, bytes, advertisements); }
};

struct broker_status {
  std::string name;
  /// Whether it answered. If not, only `links` is filled in, and with no counts.
  bool up = false;
  std::uint64_t epoch = 0;
  /// Its routes are in place and its subscribers are served by them, so nothing will be read from a log.
  bool at_rest = false;
  std::vector<link_status> links;
  std::uint64_t subscriptions = 0;
  /// Events made durable in the logs that it owns, and events handed to its subscribers.
  std::uint64_t published = 0;
  std::uint64_t delivered = 0;
  /// Reads from the logs that it owns, for subscribers whom the trees did not serve, and the events in them.
  std::uint64_t log_reads = 0;
  std::uint64_t log_read_events = 0;
  /// What holds it up, if anything.
  std::string trouble;

  void serialize(auto& archive) {
    archive(name, up, epoch, at_rest, links, subscriptions, published, delivered, log_reads, log_read_events,
            trouble);
  }
};

struct event_log_status {
  /// The name of its founder.
  std::string origin;
  std::string owner;
  std::vector<std::string> holders;
  /// Whether the owner answered, and serves it. If not, the numbers are 0.
  bool served = false;
  /// It holds the events after `start`, up to `end`.
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t bytes = 0;
  /// Why its owner does not serve it, and the way out.
  std::string trouble;

  void serialize(auto& archive) { archive(origin, owner, holders, served, start, end, bytes, trouble); }
};

/// What a change cost in the store, summed over the brokers that answered. Leases' renewals are left out.
struct change_status {
  std::uint64_t epoch = 0;
  bool is_removal = false;
  std::string broker;
  /// The overlay's size after it.
  std::uint64_t brokers = 0;
  std::uint64_t store_operations = 0;
  /// Keys and values, written and read.
  std::uint64_t store_bytes = 0;

  void serialize(auto& archive) {
    archive(epoch, is_removal, broker, brokers, store_operations, store_bytes);
  }
};

struct overlay_status {
  static constexpr std::uint64_t most_changes = 16;

  std::uint64_t epoch = 0;
  /// Changes that are claimed and not yet made.
  std::uint64_t pending = 0;
  /// No change is pending, and every broker is up, at this epoch and at rest.
  bool at_rest = false;
  /// Both by name.
  std::vector<broker_status> brokers;
  std::vector<event_log_status> logs;
  /// The latest, oldest first.
  std::vector<change_status> changes;

  void serialize(auto& archive) { archive(epoch, pending, at_rest, brokers, logs, changes); }
};

}  // namespace meander
