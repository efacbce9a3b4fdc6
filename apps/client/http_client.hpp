#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include "actors/runtime/net/address.hpp"
#include "storage/base/result.hpp"

namespace meander {

/// A node's HTTP API, and what is needed to use it.
struct http_endpoint {
  host_and_port address;
  bool tls = false;
  /// Without it, the system's authorities are trusted.
  std::string authority_file;
  std::string token;

  std::string url() const { return (tls ? "https://" : "http://") + to_string(address); }
};

/// Without a scheme, credentials imply TLS, so that a token never crosses a network in the clear unasked.
result<http_endpoint> endpoint_at(const std::string& url, std::string authority_file, std::string token);

struct http_call {
  std::string method = "GET";
  std::string path;
  std::string body;  ///< JSON.
  /// The longest silence that is put up with.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  /// Whether it may be sent again when no answer came, since it takes effect once at most.
  bool idempotent = false;
  /// If set, it takes the body of a successful reply as it arrives, and ends the call by returning false.
  std::function<bool(std::string_view bytes)> receive;
  /// Breaks the call off.
  std::stop_token stop;
};

struct http_outcome {
  /// How far a call got tells whether it is safe to repeat.
  enum class stage : std::uint8_t { unsent, unanswered, answered };

  stage reached = stage::answered;
  /// The body, the node's own failure, or `unavailable` if it could not be reached.
  result<std::string> body;
};

/// One attempt, straight to the node: no proxy is used, and no redirect followed.
http_outcome call_node(const http_endpoint& node, const http_call& call);

/// A name as one segment of a path.
std::string path_segment(std::string_view name);

}  // namespace meander
