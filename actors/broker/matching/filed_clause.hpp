#pragma once

// A clause as the index holds it. With many selectors, the time of a search goes to waiting for memory, so a
// clause carries all that is needed to try it, and the selector is not read.

#include <cstdint>
#include <string>

#include "actors/broker/matching/index_memory.hpp"
#include "actors/broker/matching/key_set.hpp"
#include "actors/broker/matching/subject.hpp"

namespace meander::matching {

struct filed_selector;

/// A subject that some clause has. Its owner notes here what it is in the current search.
struct axis {
  subject tested;
  /// Unique, and the same from run to run.
  std::uint64_t number = 0;

  /// Empty in a search for a cover, if the selector to cover leaves this subject free.
  std::string key;
  /// The ranks that a range must enclose.
  std::uint64_t low = 0;
  std::uint64_t high = 0;
};

struct turn {
  static constexpr std::uint32_t range = 0;
  static constexpr std::uint32_t whole_key = UINT32_MAX;
  /// Longer keys are cut, which widens the interval.
  static constexpr std::size_t max_key_bytes = 256;

  turn(axis& tested, interval keys);
  bool admits(std::string_view key) const { return low <= key && key < high; }

  axis* along;
  /// How many bytes all of its keys share, by whose hash it is found.
  std::uint32_t length = range;
  std::string low;
  std::string high;
};

struct filed_clause {
  /// Hashed ones first.
  index_vector<turn> turns;
  filed_selector* owner = nullptr;
  std::uint64_t owner_id = 0;
  /// Unique, and the same from run to run.
  std::uint64_t number = 0;
  /// The selector matches whatever passes the turns.
  bool is_exact = false;
  bool is_only_clause = false;
};

}  // namespace meander::matching
