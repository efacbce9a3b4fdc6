#pragma once

// Counts of distinct values, for the functions whose state grows.
//
// An accumulator is copied before each row so that the row can be undone, and a tally is too large for that.
// So the copies share it, and the latest value waits in the accumulator. It enters the tally only when the
// next one comes, by which time its row has been accepted.

#include <cstdint>
#include <map>
#include <string>

#include "actors/engine/operators/aggregate/functions.hpp"

namespace meander::aggregate {

struct tally {
  /// By the bytes of key_encoder, which sort as the values do.
  std::map<std::string, std::int64_t, std::less<>> counts;
  /// Of the counts. It is an accumulator's `count`, or one less while its latest value waits.
  std::int64_t total = 0;
};

void add_distinct(accumulator& into, value next);
/// Rounds to three significant digits, which bounds the tally at 900 entries for each power of ten.
void add_rounded(accumulator& into, value next);
void merge_tallies(accumulator& into, const accumulator& later);
/// Adds a part's values to a tally that stands by itself, or with a `sign` of -1 takes them out again.
void count_into(tally& whole, const accumulator& part, int sign);

value count_distinct(const accumulator& of, double /*unused*/, arena& /*memory*/);
/// The least value that is not below that fraction of the values.
value percentile(const accumulator& of, double fraction, arena& memory);

}  // namespace meander::aggregate
