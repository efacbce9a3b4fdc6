#pragma once

// What `node` and `run` share: who may connect, and what is logged. Mistakes are thrown.

#include <optional>
#include <string>

#include "actors/runtime/net/tcp_network.hpp"
#include "apps/server/http/server.hpp"
#include "apps/setup/command.hpp"
#include "storage/base/log.hpp"

namespace meander {

inline constexpr const char* default_http_address = "127.0.0.1:7480";

struct credentials {
  std::string node;
  std::optional<tls_files> tls;
  std::string token;  ///< Empty if none is asked for.
  bool insecure = false;
};

/// --tls, the files that it stands for, and --insecure.
parameters credential_flags();
credentials read_credentials(const arguments& given, const std::string& node);

/// Reads --http. Refuses an address beyond loopback without TLS and a token, unless --insecure.
http_settings read_http_settings(const arguments& given, const credentials& held);
/// Refuses an address for links between nodes that lies beyond loopback without TLS, unless --insecure.
void check_link_address(const options& address, const credentials& held);

host_and_port read_address(const options& address);
/// The secret in a token file. A mistake is reported at `source`.
std::string read_token(const std::string& path, const options& source);

/// --log-level and --log-format.
parameters log_flags(const std::string& default_level);
void apply_log_flags(const arguments& given, log_level default_level);

}  // namespace meander
