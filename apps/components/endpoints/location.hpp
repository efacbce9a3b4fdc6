#pragma once

#include <string>
#include <string_view>

#include <meander/options.hpp>

namespace meander::endpoints {

/// Where an endpoint is.
struct location {
  bool tls = false;
  std::string host;  ///< An IPv6 address has no brackets.
  int port = 0;
  /// The path and query, from the first slash. It may hold a secret, so messages use describe().
  std::string target;

  /// HOST:PORT.
  std::string describe() const;
};

struct url_scheme {
  /// With an "s" after it, it stands for TLS.
  std::string_view name;
  int port;
  int tls_port;
};

// These throw `record_error`, with a message that does not repeat the text.
location parse_url(std::string_view text, const url_scheme& scheme);
/// HOST:PORT. Without a `default_port` the port must be there.
location parse_host(std::string_view text, int default_port = 0);

/// Fails the option where the functions above would throw.
location location_from(const options& option, const url_scheme* scheme);

}  // namespace meander::endpoints
