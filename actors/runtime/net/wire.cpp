#include "actors/runtime/net/wire.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/archive/basic_archive.hpp>

#include "actors/runtime/net/admission.hpp"
#include "storage/base/codec.hpp"

namespace meander::wire {
namespace {

// The line feed makes an HTTP server answer at once, so that we can say what it is.
constexpr std::string_view magic = "Meander\n";
constexpr std::uint8_t little_endian = 1;
constexpr std::uint8_t notice_kind = lane_count;  // Chunks have their lane as their kind.

struct abilities {
  std::uint16_t wire_version = version;
  std::uint16_t archive_version = static_cast<std::uint16_t>(boost::archive::BOOST_ARCHIVE_VERSION());
  std::uint8_t byte_order = little_endian;
  bool tls = false;

  void serialize(auto& archive) { archive(wire_version, archive_version, byte_order, tls); }
};

failure invalid(std::string message) {
  return {failure::kind::invalid, std::move(message)};
}

failure describe_stranger(std::string_view received) {
  for (const std::string_view start : {"GET ", "HEAD", "POST", "PUT ", "DELE", "OPTI", "PATC", "HTTP"}) {
    if (received.starts_with(start)) {
      return invalid("the peer is not a Meander node: it speaks HTTP, which nodes serve on another port");
    }
  }
  if (received.starts_with("\x16\x03") || received.starts_with("\x15\x03")) {
    return invalid("the peer is not a Meander node: it opens with TLS, as HTTPS does");
  }
  return invalid("the peer is not a Meander node: it sent something other than the handshake");
}

void put_header(std::uint8_t kind, std::size_t length, std::vector<char>& out) {
  std::string header;
  encoder{header}(kind, static_cast<std::uint32_t>(length));
  out.insert(out.end(), header.begin(), header.end());
}

std::string_view take_prefix(std::string_view& input, std::size_t at_most) {
  const auto prefix = input.substr(0, at_most);
  input.remove_prefix(prefix.size());
  return prefix;
}

}  // namespace

std::string preamble(bool tls) {
  return std::string(magic) + encode(abilities{.tls = tls});
}

result<> check_preamble(std::string_view received, bool tls) {
  if (!magic.starts_with(received.substr(0, magic.size()))) return describe_stranger(received);
  if (received.size() < preamble_bytes) return {};

  const abilities ours;
  abilities theirs;
  decoder{received.substr(magic.size())}(theirs);
  if (theirs.byte_order != ours.byte_order) return invalid("the peer's machine has another byte order");
  if (theirs.wire_version != ours.wire_version) {
    return invalid(fmt::format("incompatible versions: the peer speaks wire version {}, and this node {}",
                               theirs.wire_version, ours.wire_version));
  }
  if (theirs.archive_version != ours.archive_version) {
    return invalid(fmt::format("the peer has Boost.Serialization archive version {}, and this node {}",
                               theirs.archive_version, ours.archive_version));
  }
  if (theirs.tls != tls) {
    return invalid(tls ? "this node requires TLS, and the peer has no certificate"
                       : "the peer requires TLS, and this node has no certificate");
  }
  return {};
}

void writer::add(const notice& message) {
  const auto body = encode(message);
  put_header(notice_kind, body.size(), notices_);
  notices_.insert(notices_.end(), body.begin(), body.end());
}

void writer::add(lane priority, std::string frame) {
  frame_bytes_ += frame.size() + queued_frame_overhead;
  lanes_[static_cast<std::size_t>(priority)].frames.push_back(std::move(frame));
}

void writer::drop_frames() {
  lanes_ = {};
  frame_bytes_ = 0;
}

void writer::take(std::vector<char>& out) {
  const auto enough = out.size() + max_chunk_bytes;
  out.insert(out.end(), notices_.begin(), notices_.end());
  notices_.clear();
  take_chunks(lane::control, enough, out);
  is_turn_of_state_ = !is_turn_of_state_;
  take_chunks(is_turn_of_state_ ? lane::state : lane::bulk, enough, out);
  take_chunks(is_turn_of_state_ ? lane::bulk : lane::state, enough, out);
}

void writer::take_chunks(lane priority, std::size_t enough, std::vector<char>& out) {
  const auto& frames = lanes_[static_cast<std::size_t>(priority)].frames;
  while (!frames.empty() && out.size() < enough) take_chunk(priority, out);
}

void writer::take_chunk(lane priority, std::vector<char>& out) {
  auto& from = lanes_[static_cast<std::size_t>(priority)];
  const auto rest = std::string_view(from.frames.front()).substr(from.sent);
  const auto chunk = rest.substr(0, max_chunk_bytes);
  put_header(static_cast<std::uint8_t>(priority), rest.size(), out);
  out.insert(out.end(), chunk.begin(), chunk.end());
  from.sent += chunk.size();
  frame_bytes_ -= chunk.size();
  if (chunk.size() == rest.size()) {
    from.frames.pop_front();
    from.sent = 0;
    frame_bytes_ -= queued_frame_overhead;
  }
}

result<arrival> reader::next(std::string_view& input) {
  while (!input.empty()) {
    if (header_.size() < header_bytes) {
      header_ += take_prefix(input, header_bytes - header_.size());
      if (header_.size() < header_bytes) break;
      if (auto begun = begin_body(); !begun) return begun.error();
    }
    auto& whole = assemblies_[kind_];
    const auto part = take_prefix(input, body_left_);
    whole.bytes += part;
    whole.missing -= part.size();
    body_left_ -= part.size();
    if (body_left_ > 0) break;

    header_.clear();
    if (whole.missing > 0) continue;
    auto bytes = std::exchange(whole.bytes, {});
    if (kind_ != notice_kind) return arrival{std::move(bytes)};
    auto message = decode<notice>(bytes);
    if (!message) return invalid("protocol error: a malformed notice");
    return arrival{std::move(*message)};
  }
  return arrival{};
}

result<> reader::begin_body() {
  std::uint8_t kind = 0;
  std::uint32_t length = 0;
  decoder{header_}(kind, length);
  if (kind > notice_kind) return invalid("protocol error: an unknown kind of message");
  const bool is_chunk = kind != notice_kind;
  if (is_chunk && !frames_allowed_) return invalid("protocol error: a frame before the handshake ended");
  if (length > (is_chunk ? max_carried_bytes : max_chunk_bytes)) {
    return invalid("protocol error: a message over the size limit");
  }
  auto& whole = assemblies_[kind];
  if (whole.missing != 0 && whole.missing != length) return invalid("protocol error: a chunk out of place");

  kind_ = kind;
  whole.missing = length;
  body_left_ = std::min<std::size_t>(length, max_chunk_bytes);
  const auto arrived = whole.bytes.size();
  if (is_chunk && arrived + body_left_ > whole.bytes.capacity()) {
    // Most frames need one allocation, yet a declared length alone never claims much memory.
    std::string larger;
    larger.reserve(std::min(arrived + length, std::max(4 * arrived, 4 * max_chunk_bytes)));
    larger += whole.bytes;
    whole.bytes = std::move(larger);
  }
  return {};
}

}  // namespace meander::wire
