#pragma once

// The one reader of addresses and URLs. It resolves nothing, and its messages do not repeat the text, which
// may hold a secret.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "storage/base/result.hpp"

namespace meander::http {

struct url {
  std::string scheme;  ///< Empty if there is none.
  std::string host;    ///< An IPv6 address has no brackets.
  std::optional<std::uint16_t> port;
  /// The path and query as written, but always from a slash.
  std::string target;
};

/// Reads HOST[:PORT]. An IPv6 address is in brackets, and may name its zone, as in [fe80::1%eth0].
result<url> parse_authority(std::string_view text);
/// Reads [SCHEME://]HOST[:PORT][/PATH][?QUERY][#FRAGMENT].
result<url> parse_url(std::string_view text);

/// HOST:PORT, with brackets around an IPv6 address.
std::string authority_of(const std::string& host, int port);

/// True for `localhost`, 127.0.0.0/8 and ::1. Other names are never loopback, since what they resolve to can
/// change.
bool is_loopback_host(const std::string& host);

}  // namespace meander::http
