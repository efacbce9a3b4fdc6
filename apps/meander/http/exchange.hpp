#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "apps/meander/http/connection.hpp"
#include "apps/meander/http/guard.hpp"

namespace meander {

/// What all of a server's connections share.
struct http_service {
  static constexpr int max_streams = 32;

  std::vector<http_route> routes;
  guard_rules rules;
  std::atomic<int> streams = 0;
};

/// Reads one request and answers it. `admitted` is called once a whole request has passed the guard.
void exchange_one(http_connection& connection, http_service& service, const std::function<void()>& admitted);

/// Sends a reply without reading a request.
void send_unasked(http_connection& connection, const http_reply& reply);

}  // namespace meander
