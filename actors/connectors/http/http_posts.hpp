#pragma once

// The server of an `http_source`: from requests on the wire to the queue, and the answers back.

#include <atomic>
#include <memory>
#include <string>

#include "actors/connectors/http/request_queue.hpp"
#include "actors/connectors/location.hpp"
#include "storage/base/http/server.hpp"

namespace meander::endpoints {

/// What all connections of a source share.
struct posting_service {
  request_queue& queue;
  /// Empty if none is asked for.
  std::string token;
  /// Of the bodies that are being received or answered.
  std::atomic<std::size_t> body_bytes = 0;
};

/// Throws `transient_failure` if it cannot listen there, and `fatal_error` for a wrong certificate or key.
/// Close the queue before the server is destroyed, which waits for the answers that are under way.
std::unique_ptr<http::server> serve_posts(const location& where, const std::string& certificate_file,
                                          const std::string& key_file, posting_service& service);

}  // namespace meander::endpoints
