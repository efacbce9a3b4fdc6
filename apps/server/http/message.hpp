#pragma once

// Requests, replies and routes, apart from any HTTP library.

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "storage/base/result.hpp"

namespace meander {

struct http_request {
  /// What the path has for each `*` of the route, decoded.
  std::vector<std::string> names;
  std::string body;
  /// Decoded.
  std::map<std::string, std::string> query;
  /// Gives a header's value, or "". Valid until the route returns.
  std::function<std::string(const std::string& name)> header;
};

/// Sends a piece of a body. False once the client has gone, or the server is ending. With no bytes, it
/// only asks that.
using chunk_writer = std::function<bool(std::string_view bytes)>;

struct http_reply {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
  /// If set, it writes the body, for as long as it likes. It must write every few seconds, and return once
  /// that fails.
  std::function<void(const chunk_writer&)> stream;
  /// Such streams have a limit of their own, and take no connection from other requests.
  bool is_subscription = false;
};

struct http_route {
  std::string method;  ///< GET or POST.
  std::string path;    ///< As in "/v1/jobs/*/stop".
  /// Called from several threads at once.
  std::function<http_reply(const http_request&)> answer;
  bool needs_token = true;
};

/// {"status":"ok"}, or else the failure.
http_reply outcome_reply(const result<>& outcome);
/// The failure as JSON, with the status that fits its kind.
http_reply error_reply(const failure& cause);
/// The same for a request that is turned away before it reaches the cluster.
http_reply error_reply(int status, const std::string& message);

}  // namespace meander
