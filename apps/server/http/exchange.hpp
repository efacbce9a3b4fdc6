#pragma once

#include <atomic>
#include <vector>

#include "apps/server/http/guard.hpp"

namespace meander {

namespace http {
struct service;
}

/// What all of a server's connections share.
struct http_service {
  static constexpr int max_streams = 32;
  /// Each has a thread and a descriptor, of which a process often has only 1,024.
  static constexpr int max_subscriptions = 512;

  std::vector<http_route> routes;
  guard_rules rules;
  std::atomic<int> streams = 0;
  std::atomic<int> subscriptions = 0;
};

/// Screens requests, and answers them by the routes of `api`, which must outlive the result.
http::service routed_service(http_service& api);

}  // namespace meander
