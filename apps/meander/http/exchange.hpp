#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "apps/components/endpoints/http_connection.hpp"
#include "apps/meander/http/guard.hpp"

namespace meander {

/// What all of a server's connections share.
struct http_service {
  static constexpr int max_streams = 32;
  /// Each has a thread and a descriptor, and the HTTP library takes no descriptor above 1023.
  static constexpr int max_subscriptions = 512;

  std::vector<http_route> routes;
  guard_rules rules;
  std::atomic<int> streams = 0;
  std::atomic<int> subscriptions = 0;
};

/// Reads one request and answers it. `admitted` is called once a whole request has passed the guard.
void exchange_one(http_connection& connection, http_service& service, const std::function<void()>& admitted);

/// Sends a reply without reading a request.
void send_unasked(http_connection& connection, const http_reply& reply);

}  // namespace meander
