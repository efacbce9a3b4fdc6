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

/// Throws `record_error`, with a message that does not repeat the text.
location parse_url(std::string_view text, const url_scheme& scheme);

/// Reads a URL, or without a scheme HOST:PORT. Fails the option if it is neither.
location location_from(const options& option, const url_scheme* scheme);

}  // namespace meander::endpoints
