#pragma once

// The brokers as a node's own port gives them, or as a client reaches them over HTTP. The installed
// `event_bus` and the HTTP routes are both written against this.

#include <functional>
#include <memory>
#include <string>

#include <meander/event_bus.hpp>

#include "actors/broker/client/broker_port.hpp"

namespace meander {

/// As the functions of `broker_port`.
struct event_gateway {
  std::function<std::unique_ptr<publication>(std::string publisher)> open_publication;
  std::function<std::unique_ptr<subscription>(selector wanted, subscribe_options how)> subscribe;
  std::function<result<>(std::string name)> forget_durable;
};

event_gateway gateway_to(const broker_port& port);

std::unique_ptr<event_bus> bus_through(event_gateway gateway);
std::unique_ptr<event_subscriber> open_subscriber(const event_gateway& gateway, std::string_view wanted,
                                                  const subscriber_options& how);

/// Events that are fit to publish: each is checked, and ends in a newline.
struct checked_events {
  std::string lines;
  std::size_t count = 0;
};

/// Cuts JSON Lines into batches of at most 2 MiB. Throws `event_error`.
std::vector<checked_events> check_events(std::string_view lines);

/// For the name of a publisher or of a durable subscription, which may be empty.
result<> check_event_name(std::string_view name);

/// How often a call that waits looks at its stop token.
inline constexpr std::chrono::milliseconds stop_check_interval{100};

/// The value, or else throws `unavailable`. So it does if a stop is requested.
template <class T>
T unless_stopped(const std::stop_token& stop, result<T> outcome) {
  if (!outcome) throw unavailable(outcome.error().message);
  if (stop.stop_requested()) throw unavailable("stopped while waiting for the brokers");
  return std::move(*outcome);
}

}  // namespace meander
