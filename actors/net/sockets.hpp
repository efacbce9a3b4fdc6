#pragma once

// The socket calls that CAF does not make for us, or would make in a way that blocks.

#include <cstdint>
#include <string>
#include <utility>

#include "actors/net/address.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// Closes its descriptor unless it is released.
class owned_socket {
 public:
  explicit owned_socket(int descriptor = -1) : descriptor_(descriptor) {}
  owned_socket(owned_socket&& other) noexcept : descriptor_(other.release()) {}
  owned_socket& operator=(owned_socket&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~owned_socket();

  int get() const { return descriptor_; }
  int release() { return std::exchange(descriptor_, -1); }

 private:
  int descriptor_;
};

struct listening_socket {
  owned_socket socket;
  /// Where others can reach it: with the real port, and the machine's name in place of a wildcard.
  host_and_port reached_at;
};

result<listening_socket> listen_on(const std::string& address);

/// Blocks while it resolves the name, then up to `timeout` for each of its IP addresses. The socket does not.
result<owned_socket> connect_to(const std::string& address, duration timeout);

/// Makes a connected socket send at once, hold few unsent bytes, and close on exec.
void tune_for_link(int socket);

}  // namespace meander
