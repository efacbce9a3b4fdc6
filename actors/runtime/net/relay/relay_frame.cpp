#include "actors/runtime/net/relay/relay_frame.hpp"

#include "actors/runtime/net/admission.hpp"
#include "storage/base/codec.hpp"

namespace meander {
namespace {

/// Actors' frames end in the top byte of a clock, which is never this, so none of them is escaped.
constexpr char trailer_mark = '\xff';

}  // namespace

bool ends_like_trailer(std::string_view frame) {
  return frame.ends_with(trailer_mark);
}

void send_with_trailer(const send_function& send, node_id peer, const relay_trailer& trailer,
                       std::string body) {
  encoder{body}(trailer, trailer_mark);
  send(peer, trailer.priority, std::move(body));
}

std::optional<relay_trailer> take_trailer(std::string& frame) {
  if (frame.size() < relay_trailer_bytes) return std::nullopt;
  const std::size_t body_bytes = frame.size() - relay_trailer_bytes;
  const auto trailer =
      decode<relay_trailer>(std::string_view(frame).substr(body_bytes, relay_trailer_bytes - 1));
  if (!trailer || trailer->what > relay_trailer::kind::forwarded ||
      static_cast<std::size_t>(trailer->priority) >= lane_count) {
    return std::nullopt;
  }
  frame.resize(body_bytes);
  return *trailer;
}

}  // namespace meander
