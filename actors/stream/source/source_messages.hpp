#pragma once

// What sources say to each other and to their readers.

#include <chrono>
#include <cstdint>
#include <memory>

#include <meander/source.hpp>

#include "actors/stream/steps.hpp"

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

  bool operator==(const follow&) const = default;
  void serialize(auto& archive) { archive(attempt, sealed, wants, wants_barrier, finished, anew, stance); }
};

struct open_step {
  step_header header;

  void serialize(auto& archive) { archive(header); }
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
