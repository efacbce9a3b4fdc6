#pragma once

// What the producer of a stream says to its consumers and its temporary copy, and they to it.

#include <cstdint>
#include <string>
#include <vector>

#include "actors/stream/steps.hpp"
#include "storage/base/clock.hpp"

namespace meander::msg {

/// Subscribes a task to its share of a producer's stream.
struct pull {
  std::uint16_t input = 0;
  std::uint32_t attempt = 0;
  step_number from = 0;
  step_number limit = 0;
  /// The checksums of the positions just before `from`, as the consumer received them.
  std::vector<std::uint64_t> digests;

  void serialize(auto& archive) { archive(input, attempt, from, limit, digests); }
};

struct credit {
  std::uint16_t input = 0;
  std::uint32_t attempt = 0;
  step_number consumed = 0;
  step_number limit = 0;
  /// How many steps beyond `limit` may follow, while they are small. See distance.hpp.
  step_number extra = 0;

  void serialize(auto& archive) { archive(input, attempt, consumed, limit, extra); }
};

/// A temporary copy needs no more input.
struct unsubscribe {};

/// One consumer's share of a position.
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

  void serialize(auto& archive) { archive(input, header, time, lag, bytes, digest, key_summary, transit); }
};

// The rest never leave their node.

/// From a task to its temporary copy: the last step that it may put out for now.
struct regenerate {
  step_number limit = 0;
};

struct regenerated {
  position output;
};

}  // namespace meander::msg
