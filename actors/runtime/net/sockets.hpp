#pragma once

// The socket calls that CAF does not make for us, or would make in a way that blocks.

#include <cstdint>
#include <string>

#include "actors/runtime/net/address.hpp"
#include "storage/base/clock.hpp"
#include "storage/base/descriptor.hpp"

namespace meander {

struct listening_socket {
  descriptor socket;
  /// Where others can reach it: with the real port, and the machine's name in place of a wildcard.
  host_and_port reached_at;
};

result<listening_socket> listen_on(const std::string& address);

/// Blocks while it resolves the name, then up to `timeout` for each of its IP addresses. The socket does not.
result<descriptor> connect_to(const std::string& address, duration timeout);

/// Makes a connected socket send at once, hold few unsent bytes, and close on exec.
void tune_for_link(int socket);

}  // namespace meander
