#pragma once

// The brokers, through the HTTP API of one node after another. Each publication and subscription has a thread
// of its own, which repeats its request until some node serves it. Events are numbered and cursors hold at
// any node, so repeating loses and doubles nothing.

#include <chrono>
#include <optional>
#include <vector>

#include "actors/broker/client/gateway.hpp"
#include "apps/client/http_client.hpp"

namespace meander {

/// Which node to call, and for how much longer to try.
class node_rotation {
 public:
  /// There is at least one node.
  node_rotation(std::vector<http_endpoint> nodes, std::chrono::milliseconds patience)
      : nodes_(std::move(nodes)), patience_(patience) {}

  const http_endpoint& current() const { return nodes_[current_]; }
  /// One call, to the current node.
  result<std::string> attempt(const http_call& request);
  /// The current node has done its work.
  void served() { failures_ = 0; }
  /// Whether to try again, with the next node. It pauses first.
  bool retries(const failure& cause, const std::stop_token& stop);
  /// Repeats an idempotent call.
  result<std::string> call(const http_call& request);

 private:
  std::vector<http_endpoint> nodes_;
  std::chrono::milliseconds patience_;
  std::size_t current_ = 0;
  bool ever_reached_ = false;
  std::size_t failures_ = 0;
  std::chrono::steady_clock::time_point failing_since_;
};

event_gateway gateway_to(const node_rotation& nodes);

std::unique_ptr<publication> open_remote_publication(node_rotation nodes, std::string publisher);
std::unique_ptr<subscription> open_remote_subscription(node_rotation nodes, selector wanted,
                                                       subscribe_options how);

/// 128 bits from the system's entropy, as hexadecimal digits. It also serves as a secret token.
std::string unique_name();

}  // namespace meander
