#pragma once

// The form in which messages cross nodes. Only wire.cpp knows the messages of all topics.

#include <cstddef>
#include <string>
#include <string_view>

#include "actors/runtime/message_router.hpp"

namespace meander {

/// Requires a message that may cross nodes.
std::string encode_envelope(const envelope& letter);
result<envelope> decode_envelope(std::string_view frame);
lane lane_of(const message& content);
/// How many types of message may cross nodes. A frame names its type by a number below this.
std::size_t remote_type_count();

inline constexpr message_codec node_codec{encode_envelope, decode_envelope, lane_of};

}  // namespace meander
