#pragma once

// The routes of docs/reference/http.md.

#include <functional>
#include <string>
#include <vector>

#include "actors/broker/overlay/overlay_status.hpp"
#include "actors/control/node/local_node.hpp"
#include "apps/server/http/message.hpp"

namespace meander {

/// As local_node::tap().
using tap_function = std::function<result<>(const std::string& job, const std::string& component,
                                            const local_node::tap_reader& reader)>;

struct api_backend {
  cluster_client* cluster = nullptr;
  tap_function tap;
  /// What /healthz reports.
  std::function<bool()> ready = [] { return true; };
  /// Whether callers may bring components of their own, as a job or as a branch.
  bool takes_jobs = true;
  std::function<result<overlay_status>()> overlay = [] { return overlay_status{}; };
};

std::vector<http_route> api_routes(const api_backend& backend);

/// The body of a tap's reply.
std::function<void(const chunk_writer&)> tap_stream(const tap_function& tap, const std::string& job,
                                                    const std::string& component);

}  // namespace meander
