#pragma once

// What the producer of a stream says to its consumers and its temporary copy, and they to it.

#include <cstdint>
#include <string>
#include <vector>

#include "actors/stream/steps.hpp"
#include "storage/base/checksum.hpp"
#include "storage/base/clock.hpp"
#include "storage/base/codec.hpp"

namespace meander {

/// Names a position, or one of its fragments. Two checksums can be compared only if they have one of these.
struct fragment_id {
  step_number step = 0;
  std::uint64_t extent = 0;

  static fragment_id of(step_number step, const step_extent& extent) {
    return {step, extent.is_whole() ? 0 : checksum(encode(extent))};
  }
  auto operator<=>(const fragment_id&) const = default;
  void serialize(auto& archive) { archive(step, extent); }
};

namespace msg {

/// Subscribes a task to its share of a producer's stream.
struct pull {
  std::uint16_t input = 0;
  std::uint32_t attempt = 0;
  stream_point from;
  step_number limit = 0;
  /// The checksums of what came before `from`, as the consumer received it.
  std::vector<std::pair<fragment_id, std::uint64_t>> digests;

  void serialize(auto& archive) { archive(input, attempt, from, limit, digests); }
};

struct credit {
  std::uint16_t input = 0;
  std::uint32_t attempt = 0;
  /// The consumer is done with all before it.
  stream_point consumed;
  step_number limit = 0;
  /// How many steps beyond `limit` may follow, while they are small. See distance.hpp.
  step_number extra = 0;

  void serialize(auto& archive) { archive(input, attempt, consumed, limit, extra); }
};

/// A temporary copy needs no more input.
struct unsubscribe {};

/// One consumer's share of a position, or of a fragment.
struct delivery {
  std::uint16_t input = 0;
  step_header header;
  stream_time time;
  /// How many later steps the producer had put out by then.
  step_number lag = 0;
  /// Between nodes the records travel encoded, and within one they are shared.
  std::string bytes;
  std::uint64_t digest = 0;
  batch share;
  /// Of all the shares. See <meander/detail/key_summary.hpp>.
  std::string key_summary;
  /// What links and syncs delay a step by, from its sealing to the producer.
  duration transit{0};
  step_extent extent;

  stream_point begin() const { return extent.begin(header.step); }
  stream_point end() const { return extent.end(header.step); }
  void serialize(auto& archive) {
    archive(input, header, time, lag, bytes, digest, key_summary, transit, extent);
  }
};

// The rest never leave their node.

/// From a task to its temporary copy: the last step that it may put out for now, and how many fragments that
/// do not end their step, counted from its start.
struct regenerate {
  step_number limit = 0;
  std::uint64_t fragments = 0;

  bool operator==(const regenerate&) const = default;
};

struct regenerated {
  position output;
};

}  // namespace msg
}  // namespace meander
