#pragma once

// The frames by which links are relayed. Each ends in a trailer, so that a relay changes one in place, and
// the frames of a direct link go as they are. See docs/internals/wire.md.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "actors/runtime/net/network.hpp"

namespace meander {

/// Sends a frame over the direct link to `peer`. It must not call back.
using send_function = std::function<void(node_id peer, lane priority, std::string frame)>;

/// A circuit is one life of a relayed link: two direct links, its legs, and the relay between them.
struct relay_trailer {
  enum class kind : std::uint8_t {
    // Between the ends of a direct link.
    escaped,  ///< A frame of that link, which would have been taken for one with a trailer.
    refusal,  ///< The cause, as text.
    // From an end to the relay.
    query,  ///< A relay_query.
    accept,
    close,  ///< A failure, which is `invalid` for a refusal.
    forward,
    // From the relay to an end.
    offer,  ///< The `node_info` of the other end.
    accepted,
    closed,  ///< As close.
    forwarded,
  };

  kind what = kind::escaped;
  std::uint64_t circuit = 0;  ///< Numbered by its relay.
  lane priority = lane::control;

  bool is_for_relay() const { return what >= kind::query && what <= kind::forward; }
  void serialize(auto& archive) { archive(what, circuit, priority); }
};

/// Asks for a circuit to the node that listens at `address`.
struct relay_query {
  std::uint64_t cluster = 0;
  std::string address;
  void serialize(auto& archive) { archive(cluster, address); }
};

bool ends_like_trailer(std::string_view frame);
void send_with_trailer(const send_function& send, node_id peer, const relay_trailer& trailer,
                       std::string body = {});
/// Leaves the body. Requires ends_like_trailer(), and returns nothing if the trailer is malformed.
std::optional<relay_trailer> take_trailer(std::string& frame);

}  // namespace meander
