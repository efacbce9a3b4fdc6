#pragma once

// Publishes and subscribes while a trial runs, as the cluster's clients would.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <meander/event_bus.hpp>

#include "apps/client/http_client.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// The field that only chaos's own events have. It holds their publisher's number.
inline constexpr std::string_view probe_field = "meander_chaos";

/// The nth event of one of chaos's publishers. Both count from 1.
std::string probe_event(std::size_t publisher, std::uint64_t number);

/// What one subscriber got, as JSON Lines.
struct received_events {
  /// By publisher.
  std::vector<std::string> probes;
  /// The job's events, and those that it was given.
  std::string others;
};

struct event_record {
  /// How many events each publisher was told are durable. Empty in a trial without brokers.
  std::vector<std::uint64_t> acknowledged;
  /// One subscriber followed the trial, and one read the logs from their start afterwards.
  received_events live;
  received_events afterwards;
  /// Of clients that gave up, or were still waiting at the end.
  std::vector<std::string> problems;
};

class event_traffic {
 public:
  /// Starts the publishers and the first subscriber. One more publisher spreads `input` over `length`.
  event_traffic(std::vector<http_endpoint> nodes, std::vector<std::string> input, duration length);

  /// Publishers end with their next acknowledgement, and the second subscriber starts. Returns whether
  /// both subscribers have every acknowledged event, and at least `others` besides; call it until they do.
  bool wind_down(std::uint64_t others);
  /// Ends the clients.
  event_record finish();

 private:
  /// Its thread's own until that is joined, but for the atomics.
  struct client {
    std::string name;
    std::atomic<bool> ended = false;
    std::atomic<std::uint64_t> probes = 0;
    std::atomic<std::uint64_t> others = 0;
    received_events received;
    std::string trouble;
    std::jthread thread;
  };
  using client_task = std::function<void(client&, event_bus&, const std::stop_token&)>;

  /// It goes through `first_node` until that fails it.
  void launch(client& subject, std::string name, std::size_t first_node, client_task work);
  void publish_probes(std::size_t publisher, client& self, event_bus& bus, const std::stop_token& stop);
  void publish_input(client& self, event_bus& bus, const std::stop_token& stop);
  void subscribe(client& self, event_bus& bus, const std::stop_token& stop) const;

  std::vector<http_endpoint> nodes_;
  std::vector<std::string> input_;
  duration length_;
  std::size_t probers_;
  std::atomic<bool> winding_down_ = false;
  /// The first `probers_` publish probes.
  std::deque<client> publishers_;
  client live_;
  client afterwards_;
};

}  // namespace meander
