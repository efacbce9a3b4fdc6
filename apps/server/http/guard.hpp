#pragma once

// Decides from its head whether a request may be served. A node on loopback has no token, yet any web page
// in the operator's browser can send to it: by a name that the page's owner points at 127.0.0.1, which the
// Host check stops, or across origins, which the Origin and content type checks stop.

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "apps/server/http/message.hpp"

namespace meander {

inline constexpr std::size_t max_http_head_bytes = std::size_t{16} << 10;
inline constexpr std::size_t max_http_body_bytes = std::size_t{4} << 20;

struct guard_rules {
  bool tls = false;
  /// Whether a host, in lower case, is this server's. Loopback always is.
  std::function<bool(const std::string& host)> is_own_host;
  std::string token;  ///< Empty if none is asked for.
};

/// Gives a header's value, or "" if there is none.
using header_reader = std::function<std::string(const std::string& name)>;

/// The reply that turns the request away, if any does.
std::optional<http_reply> screen_request(const guard_rules& rules, const std::string& method,
                                         bool needs_token, const header_reader& header);

}  // namespace meander
