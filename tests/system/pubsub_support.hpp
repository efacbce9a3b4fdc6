#pragma once

#include <stdexcept>

#include <meander/event_bus.hpp>

#include "tests/system/process_cluster.hpp"

namespace meander {

inline cluster_options with_brokers(words nodes, const words& flags = {}) {
  return {.nodes = std::move(nodes), .flags = words{"--broker"} + flags};
}

/// Returns once it is subscribed.
inline std::unique_ptr<child_process> start_subscriber(process_cluster& cluster, const std::string& node,
                                                       const words& arguments) {
  auto process = cluster.start(words{"subscribe", "--at", cluster.http_address(node)} + arguments);
  if (!process->wait_for_text("subscribed\n"))
    throw std::runtime_error("no subscription: " + process->errors());
  return process;
}

inline std::string take_events(event_subscriber& source, std::size_t count) {
  std::string lines;
  while (count > 0) {
    const delivery& news = source.take(std::chrono::minutes(1), count);
    if (news.events.empty()) throw std::runtime_error(std::to_string(count) + " events did not come");
    for (const std::string_view event : news.events) lines.append(event).push_back('\n');
    count -= news.events.size();
  }
  return lines;
}

}  // namespace meander
