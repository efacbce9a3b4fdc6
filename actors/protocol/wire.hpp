#pragma once

#include <string>
#include <string_view>

#include "actors/protocol/messages.hpp"

namespace meander {

struct envelope {
  address from;
  address to;
  message content;
};

/// Requires a message that may cross nodes.
std::string encode_envelope(const envelope& letter);
result<envelope> decode_envelope(std::string_view frame);
lane lane_of(const message& content);

}  // namespace meander
