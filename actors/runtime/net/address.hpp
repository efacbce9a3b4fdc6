#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "storage/base/result.hpp"

namespace meander {

struct host_and_port {
  std::string host;  ///< A name or an IP literal, without brackets.
  std::uint16_t port = 0;

  bool operator==(const host_and_port&) const = default;
};

/// True if it has only the characters of a host name or an IPv4 address.
bool is_host_name(std::string_view host);

/// Reads HOST:PORT, or [IPV6]:PORT. Resolves nothing.
result<host_and_port> parse_address(std::string_view address);
std::string to_string(const host_and_port& address);

/// True if HOST:PORT is well formed and its host is `localhost`, in 127.0.0.0/8 or ::1. Other names are
/// never loopback, since what they resolve to can change.
bool is_loopback(std::string_view address);

}  // namespace meander
