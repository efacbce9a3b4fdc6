#pragma once

// What tasks say to each other, and to their readers and temporary copies.

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "actors/data/batch.hpp"
#include "actors/protocol/steps.hpp"

namespace meander::msg {

// Streams.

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

  void serialize(auto& archive) { archive(input, attempt, consumed, limit); }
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

  void serialize(auto& archive) { archive(input, header, time, lag, bytes, digest, key_summary); }
};

// Sealing.

/// From another source to the leader: where it stands, and what it asks for.
struct follow {
  std::uint32_t attempt = 0;
  step_number sealed = 0;
  /// It has something for the steps up to this one.
  step_number wants = 0;
  bool wants_mark = false;
  bool finished = false;
  /// Asks for the headers after `sealed` again.
  bool anew = false;
  source_stance stance;

  bool operator==(const follow&) const = default;
  void serialize(auto& archive) { archive(attempt, sealed, wants, wants_mark, finished, anew, stance); }
};

struct open_step {
  step_header header;

  void serialize(auto& archive) { archive(header); }
};

/// What a task other than a source asks of the leader.
struct wishes {
  /// A step at this clock time.
  timestamp wake_at = end_of_time;
  /// For a task whose log is half full, or a component that has asked for an adaptation.
  bool mark = false;
  /// For an origin whose log is full.
  bool no_input = false;
  /// For a task with feedback inputs: the last step whose feedback it has, and whether it needs more steps.
  step_number settled = 0;
  bool circulating = false;

  bool operator==(const wishes&) const = default;
  void serialize(auto& archive) { archive(wake_at, mark, no_input, settled, circulating); }
};

// The rest never leave their node.

/// From a task to its temporary copy: the last step that it may put out for now.
struct regenerate {
  step_number limit = 0;
};

struct regenerated {
  position output;
};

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

struct input_checked {
  /// Why an adaptation does not fit a source's files; empty if it does.
  std::string misfit;
  /// See adaptation_report::fields.
  std::vector<std::string> fields;
};

/// From a reader or a temporary copy to its task.
struct helper_failed {
  failure cause;
};

}  // namespace meander::msg
