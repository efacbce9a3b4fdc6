#pragma once

// A job advances in numbered steps, and position n of every stream holds the records of step n. A large
// position travels as several fragments, each with the records between two lineage keys. Where those cuts
// fall depends on the layout, so no output may depend on them, and consumers name points and not fragments.

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "actors/engine/vector/batch.hpp"
#include "actors/stream/lineage/lineage_builder.hpp"
#include "actors/stream/lineage/lineage_paths.hpp"
#include "storage/log/step_log.hpp"

namespace meander {

/// Without a controller, data flows on for this many steps after the stable one.
inline constexpr step_number max_unstable_steps = 100'000;

/// Sealed by the leader, and carried by every position of the step.
struct step_header {
  step_number step = 0;
  timestamp clock = 0;
  /// Every task saves its state after this step.
  bool barrier = false;
  /// Repeatable sources add nothing, so that steps made for barriers and timers never shift their chunks
  /// against each other.
  bool blank = false;
  /// Every source has finished, and no step follows.
  bool last = false;
  /// See job_record::barrier_request.
  std::uint64_t barrier_request = 0;
  /// The last adaptation that set options. Every task switches to them with the first step that names it.
  std::uint64_t settings_aid = 0;
  /// The lowest watermark of the sources that are aligned. See alignment.hpp.
  timestamp horizon = end_of_time;

  bool operator==(const step_header&) const = default;
  void serialize(auto& archive) {
    archive(step, clock, barrier, blank, last, barrier_request, settings_aid, horizon);
  }
};

/// Where a source stands among those that are aligned. By default it neither holds others back nor waits.
struct source_alignment {
  timestamp watermark = end_of_time;
  /// It adds records only to a step whose horizon has reached this.
  timestamp needs = no_time;

  bool operator==(const source_alignment&) const = default;
  void serialize(auto& archive) { archive(watermark, needs); }
};

/// How far a stream's event time has come.
struct stream_time {
  timestamp watermark = no_time;
  /// Its sources are silent, so it holds back no other input's watermark.
  bool idle = false;
  /// Whether the task put out records in this step, and whether it or any task before it did. From these
  /// every task of a loop can tell when nothing circulates any more.
  bool emitted = false;
  bool busy = false;
  scan_summary scans{};

  bool operator==(const stream_time&) const = default;
  void serialize(auto& archive) { archive(watermark, idle, emitted, busy, scans); }
};

/// A place in a stream. Without a key it is the start of the step.
struct stream_point {
  step_number step = 0;
  lineage_key key;

  bool is_within_step() const { return key != lineage_key{}; }
  auto operator<=>(const stream_point&) const = default;
  void serialize(auto& archive) { archive(step, key); }
};

/// Which of a step's records a fragment has. By default, all.
struct step_extent {
  lineage_key from;
  /// Unset in the step's last fragment, which alone has a valid `stream_time`.
  std::optional<lineage_key> until;

  bool is_whole() const { return !until && from == lineage_key{}; }
  stream_point begin(step_number step) const { return {step, from}; }
  stream_point end(step_number step) const {
    return until ? stream_point{step, *until} : stream_point{step + 1};
  }
  void serialize(auto& archive) { archive(from, until); }
};

/// What one task puts out in one step, or a fragment of that.
struct position {
  step_header header;
  stream_time time;
  port_batches outputs;
  step_extent extent;

  stream_point begin() const { return extent.begin(header.step); }
  stream_point end() const { return extent.end(header.step); }
  std::size_t bytes() const {
    std::size_t sum = sizeof *this;
    for (const batch& each : outputs) sum += each.bytes();
    return sum;
  }
};

/// Where a source stands after a step.
struct source_progress {
  task_progress stream;
  /// The source's own bytes.
  std::string position;
  std::uint64_t chunks = 0;
  bool idle = false;
  timestamp clock = 0;

  bool finished() const { return stream.watermark == end_of_time; }
  void serialize(auto& archive) { archive(stream, position, chunks, idle, clock); }
};

/// What one read of a source gave.
struct chunk {
  port_batches outputs;
  source_progress after;
  /// The most records that were asked for, if that was not up to the source's `pace`. Otherwise 0.
  std::uint32_t limit = 0;
};

/// One chunk with the records of all, which must be at least one.
chunk concatenate(const std::deque<chunk>& chunks);

/// An entry of an origin log.
struct sealed_step {
  std::uint32_t generation = 0;
  step_header header;
  source_progress after;
  /// The encoded outputs of a live source, if it had any. A repeatable one reads its records again.
  std::string contents;
  /// See `chunk`. Unless it is 0 it follows the rest, so an entry of version 0.1.0 reads as one without.
  std::uint32_t limit = 0;

  void serialize(auto& archive) { archive(generation, header, after, contents); }
};

std::string encode_step(const sealed_step& entry);
result<sealed_step> decode_step(std::string_view bytes);

}  // namespace meander
