#pragma once

// What a task takes and gives in one step, a whole batch at a time. Components written against
// <meander/meander.hpp> never see these; the built-ins use them directly.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <meander/change.hpp>
#include <meander/records.hpp>

namespace meander {

/// Milliseconds since 1970, UTC.
using timestamp = std::int64_t;

/// The time of a record that has none, and the watermark before the first record.
inline constexpr timestamp no_time = std::numeric_limits<timestamp>::min();
/// The watermark of a stream that has ended.
inline constexpr timestamp end_of_time = std::numeric_limits<timestamp>::max();

/// Of the day and the month in a date such as 03/04/2017.
enum class date_order : std::uint8_t { unknown, day_first, month_first };

struct step_input {
  /// The task's share of all inputs, in an order that no layout changes. Null if there is no record.
  records_ptr rows;
  /// Per row: its event time. Empty if no row has one.
  std::span<const timestamp> times;
  /// Per row: the watermark that its own source had reached just before it. Empty when `times` is.
  std::span<const timestamp> row_watermarks;
  /// Per row: which of the component's inputs it came from. Empty if there is only one.
  std::span<const std::uint16_t> inputs;
  /// Per row: a number for the source record that it stems from, the same in every replay.
  std::span<const std::uint64_t> origins;
  /// No more records before this event time are expected: as of the last step, and after these rows.
  /// A timer fires in the step in which the watermark passes its time.
  timestamp previous_watermark = no_time;
  timestamp watermark = no_time;
  /// The time at which the step was sealed. It never goes back, and is the same in every replay.
  timestamp clock = 0;
  /// For a component that assigns event time to finite input: the order that its clear dates have.
  date_order dates = date_order::unknown;
  /// More rows of this step follow, so no timer may fire yet. See blueprint::takes_fragments.
  bool partial = false;
  /// About how many bytes to put out before pausing. See step_output::paused_after.
  std::size_t room = SIZE_MAX;

  std::size_t size() const { return rows ? rows->size() : 0; }
  timestamp time(std::size_t row) const { return times.empty() ? no_time : times[row]; }
  /// The watermark by which to judge whether a row is late. It does not depend on where steps begin.
  timestamp watermark_at(std::size_t row) const {
    const timestamp own = row_watermarks.empty() ? no_time : row_watermarks[row];
    return own > previous_watermark ? own : previous_watermark;
  }
  /// True in the one step in which the last input ends.
  bool ends() const { return watermark == end_of_time && previous_watermark != end_of_time; }
};

/// Why a record was put out: an input row's index, or what step_output::add_timer() returned.
using cause = std::uint32_t;

/// A component's request for an adaptation of itself or of components upstream. It is queued once, however
/// often its step is replayed.
struct control_event {
  std::vector<change> changes;
  std::string reason;

  void serialize(auto& archive) { archive(changes, reason); }
};

struct step_output {
  struct timer {
    /// Clock timers fire before event-time timers; each kind by time, then by key.
    bool on_clock = false;
    timestamp time = 0;
    /// Bytes that tell this key from every other, and sort as the keys should.
    std::string key;
  };

  struct rejection {
    cause of = 0;
    std::string reason;

    void serialize(auto& archive) { archive(of, reason); }
  };

  /// Null if there is no record.
  records_ptr rows;
  /// Per row, never falling. May be left empty if there is exactly one row for each input row.
  std::vector<cause> causes;
  /// Per row, only from a component that assigns event time. Otherwise a row has the time of its cause.
  std::vector<timestamp> times;
  /// The timers that fired, in order, each once. The first has the cause `step_input::size()`.
  std::vector<timer> timers;
  /// What follows `on_error`, by rising cause.
  std::vector<rejection> rejected;
  /// Input rows that came too late, rising.
  std::vector<std::uint32_t> late;
  std::vector<control_event> events;
  /// A keyed operation that has used up step_input::room may stop after any cause, and name it here. Its
  /// output then flows on, and it is called again with the same step and the rows that are left.
  std::optional<cause> paused_after;

  cause add_timer(const step_input& in, timer fired) {
    timers.push_back(std::move(fired));
    return static_cast<cause>(in.size() + timers.size() - 1);
  }
};

/// What one call of a source has read.
struct source_output {
  struct rejection {
    std::uint64_t place = 0;
    std::string reason;
    std::string original;  ///< The input as it stood, as valid UTF-8.
    /// Such as "b.csv line 12", where the source knows more than blueprint::describe_place can tell.
    std::string where;
  };

  /// Null if there is no record.
  records_ptr rows;
  /// Per row: where it stands in the input, such as its line. Rises over the source's whole life, together
  /// with the rejections' places, and stays below 2^48. If empty, rows and rejections are counted from 1.
  std::vector<std::uint64_t> places;
  /// Per row, only from a source that assigns event time.
  std::vector<timestamp> times;
  std::vector<rejection> rejected;
  /// Nothing follows these rows.
  bool finished = false;
};

}  // namespace meander
