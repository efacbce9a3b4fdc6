#pragma once

// The one connection layer. Nodes talk over direct links, one per pair. While a link is up, frames arrive
// whole, once, and in order within their lane. Frames sent while it is down, or in flight when it breaks,
// are lost; both ends then see the link go down, and up again before any further frame.

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "actors/runtime/net/node_info.hpp"
#include "storage/base/clock.hpp"
#include "storage/base/result.hpp"

namespace meander {

/// Called from the network's own thread, one call at a time. Must not block.
class network_listener {
 public:
  virtual ~network_listener() = default;
  virtual void link_up(const node_info& peer) = 0;
  virtual void link_down(node_id peer, const std::string& cause) = 0;
  virtual void received(node_id peer, std::string frame) = 0;
  /// A connection with `address` could not be made (`unavailable`), or either end refused it (`invalid`).
  /// Repeats of the same cause are not reported.
  virtual void link_failed(const std::string& address, const failure& cause) = 0;
};

/// Thread-safe; no call blocks. Destroying it closes every link, and the listener is not called afterwards.
class network {
 public:
  static constexpr std::size_t max_frame_bytes = std::size_t{1} << 30;

  virtual ~network() = default;
  /// The address in our `node_info`, with the real port if port 0 was asked for.
  virtual std::string address() const = 0;
  /// Begins to accept and make connections. `listener` must outlive the network.
  virtual void start(network_listener& listener) = 0;
  /// Keeps a link to whichever node listens at `address`, reconnecting for as long as it takes.
  virtual void connect(const std::string& address) = 0;
  virtual void stop_connecting(const std::string& address) = 0;
  virtual void send(node_id peer, lane priority, std::string frame) = 0;
  /// Records which cluster this node has joined; nodes of any other are refused.
  virtual void join_cluster(std::uint64_t cluster) = 0;
};

}  // namespace meander
