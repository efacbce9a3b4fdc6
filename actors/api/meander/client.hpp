#pragma once

// A program's way to a running cluster's brokers, through the HTTP API of any of its nodes.
//
//   const auto bus = meander::connect({.nodes = {"http://127.0.0.1:7480"}});
//   const auto strong = bus->subscribe("mag >= 4.5");
//   for (std::string_view event : strong->take(std::chrono::seconds(1)).events) ...

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include <meander/event_bus.hpp>

namespace meander {

struct client_options {
  /// When one fails, the next is tried, and no event is lost or repeated.
  std::vector<std::string> nodes{"http://127.0.0.1:7480"};
  /// For HTTPS: the cluster's ca.crt, and the text of its token.
  std::string authority_file;
  std::string token;
  /// How long to keep trying while no node serves.
  std::chrono::milliseconds patience = std::chrono::seconds(30);
};

/// Makes no connection yet. Throws `std::invalid_argument` for a wrong address.
std::unique_ptr<event_bus> connect(const client_options& cluster = {});

}  // namespace meander
