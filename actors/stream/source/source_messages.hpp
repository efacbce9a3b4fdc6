#pragma once

// What sources say to each other and to their readers.

#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include <meander/source.hpp>

#include "actors/stream/steps.hpp"
#include "storage/base/clock.hpp"

namespace meander::msg {

/// From another source to the leader: where it stands, and what it asks for.
struct follow {
  std::uint32_t attempt = 0;
  step_number sealed = 0;
  /// It has something for the steps up to this one.
  step_number wants = 0;
  bool wants_barrier = false;
  bool finished = false;
  /// Asks for the headers after `sealed` again.
  bool anew = false;
  source_alignment stance;
  duration round_trip{0};
  /// How many chunks it has sealed.
  std::uint64_t chunks = 0;
  /// If it is aligned in lockstep: its watermark after each chunk that is ready and that it has not told of.
  std::vector<timestamp> forecast;

  /// The count of chunks with those that are ready.
  std::uint64_t chunks_read() const { return chunks + (wants == 0 ? 0 : wants - sealed); }
  bool operator==(const follow&) const = default;
  void serialize(auto& archive) {
    archive(attempt, sealed, wants, wants_barrier, finished, anew, stance, round_trip, chunks, forecast);
  }
};

struct open_step {
  step_header header;
  /// The leader's.
  duration log_delay{0};

  void serialize(auto& archive) { archive(header, log_delay); }
};

// The rest never leave their node.

/// From a source to its reader.
struct read_chunk {
  std::size_t limit = 0;
};

struct chunk_read {
  chunk content;
  std::shared_ptr<source_operation> source;
  /// The processor time that reading it took.
  std::chrono::microseconds work{0};
};

}  // namespace meander::msg
