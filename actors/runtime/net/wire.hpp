#pragma once

// What goes over a connection: a preamble, then notices and chunks of frames. See docs/internals/wire.md.

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "actors/runtime/net/network.hpp"

namespace meander::wire {

/// Rises with any change to this format or to the messages that nodes put in frames.
inline constexpr std::uint16_t version = 5;
inline constexpr std::size_t preamble_bytes = 14;
inline constexpr std::size_t header_bytes = 5;
inline constexpr std::size_t max_chunk_bytes = std::size_t{64} << 10;

std::string preamble(bool tls);
/// Fails as soon as `received`, the first bytes from the peer, cannot begin a preamble that suits ours.
result<> check_preamble(std::string_view received, bool tls);

struct hello {
  node_info info;
  void serialize(auto& archive) { archive(info); }
};
/// The node with the higher id proposes this connection as the link; the other one decides.
struct offer {
  std::uint64_t number = 0;         ///< Rises with each offer that the process makes.
  std::vector<std::uint64_t> held;  ///< Its earlier offers to this peer whose connections are still open.
  void serialize(auto& archive) { archive(number, held); }
};
struct accepted {};
/// The pair has a sound link already.
struct redundant {};
struct refusal {
  std::string cause;
  void serialize(auto& archive) { archive(cause); }
};
struct heartbeat {};
struct probe {
  std::uint64_t number = 0;
  void serialize(auto& archive) { archive(number); }
};
struct probe_answer {
  std::uint64_t number = 0;
  void serialize(auto& archive) { archive(number); }
};
struct joined {
  std::uint64_t cluster = 0;
  void serialize(auto& archive) { archive(cluster); }
};

/// What the two ends of a connection say to each other, as opposed to the frames they carry for others.
using notice =
    std::variant<hello, offer, accepted, redundant, refusal, heartbeat, probe, probe_answer, joined>;

/// Queues notices and frames, and turns them into bytes, the most urgent first.
class writer {
 public:
  void add(const notice& message);
  void add(lane priority, std::string frame);
  void drop_frames();
  /// Appends the notices, then chunks until it has added max_chunk_bytes or run out.
  void take(std::vector<char>& out);
  std::size_t queued_bytes() const { return notices_.size() + frame_bytes_; }

 private:
  struct queue {
    std::deque<std::string> frames;
    std::size_t sent = 0;  ///< Of the first frame.
  };

  /// Appends chunks of that lane until `out` has `enough` bytes.
  void take_chunks(lane priority, std::size_t enough, std::vector<char>& out);
  void take_chunk(lane priority, std::vector<char>& out);

  std::vector<char> notices_;
  std::array<queue, lane_count> lanes_;
  bool is_turn_of_state_ = false;
  std::size_t frame_bytes_ = 0;
};

/// Nothing yet, a notice or a frame.
using arrival = std::variant<std::monostate, notice, std::string>;

/// Puts notices and frames together again, from bytes cut anywhere. Useless after a failure.
class reader {
 public:
  /// Until this is called a chunk is an error, and memory grows only by the bytes received.
  void allow_frames() { frames_allowed_ = true; }
  /// Consumes `input` up to the end of the next notice or frame, or all of it.
  result<arrival> next(std::string_view& input);

 private:
  struct assembly {
    std::string bytes;
    std::size_t missing = 0;
  };

  result<> begin_body();

  std::string header_;
  std::size_t kind_ = 0;
  std::size_t body_left_ = 0;
  std::array<assembly, lane_count + 1> assemblies_;  ///< By kind: the lanes, then notices.
  bool frames_allowed_ = false;
};

}  // namespace meander::wire
