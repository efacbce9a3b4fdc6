#pragma once

// The real network: TCP, with mutual TLS if asked. docs/internals/wire.md describes what goes over it.

#include <memory>
#include <optional>
#include <string>

#include "actors/runtime/net/address.hpp"
#include "actors/runtime/net/network.hpp"
#include "actors/runtime/net/tls.hpp"

namespace meander {

class link_filter;

struct tcp_settings {
  node_info info;  ///< Its address is ignored: the network fills it in.
  std::string listen = "127.0.0.1:7400";
  /// HOST:PORT at which other nodes reach this one; port 0 stands for the port listened on. By default
  /// `listen`, with the machine's host name in place of 0.0.0.0 or [::].
  std::optional<std::string> advertise;
  duration heartbeat_interval = std::chrono::milliseconds(250);
  /// A link goes down when nothing has arrived on it for this long. At least twice the interval.
  duration heartbeat_timeout = std::chrono::seconds(2);
  std::optional<tls_files> tls;
  /// Optional. It must outlive the network.
  link_filter* filter = nullptr;
};

/// Binds the port and loads the TLS files at once; peers are served from start() on.
/// The network must not be destroyed from inside a call to its listener.
result<std::unique_ptr<network>> open_tcp_network(const tcp_settings& settings);

}  // namespace meander
