#pragma once

// The totals of those rows of a key that are in the same sliding windows.
//
// `first` and `last` go by the order of arrival, and rows reach slices in any order. So a key numbers its
// rows, and a slice notes the numbers of those whose values it holds.

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "actors/engine/operators/aggregate/calculator.hpp"
#include "actors/engine/operators/aggregate/keys.hpp"

namespace meander::aggregate {

struct slice {
  static constexpr std::uint64_t no_row = std::numeric_limits<std::uint64_t>::max();

  totals so_far;
  std::uint64_t first_row = no_row;
  /// As in that row.
  real_fields reals = 0;
  /// For each call, the row that it has picked. Empty if no call picks one.
  std::vector<std::uint64_t> picked_rows;

  bool empty() const { return first_row == no_row; }
  /// Keeps the memory.
  void clear() {
    so_far.accumulators.resize(0);
    first_row = no_row;
  }

  void save(boost::archive::binary_oarchive& archive) const;
  void load(boost::archive::binary_iarchive& archive);
};

/// The values of several slices, for each call that has a tally. Merging tallies would copy them for each
/// window, so they are counted in and out instead.
using running_tallies = std::vector<std::shared_ptr<tally>>;

class slice_calculator {
 public:
  enum class tallies : std::uint8_t { merged, left_out };

  slice_calculator(const plan& checked, calculator& arithmetic);

  /// Adds the row that the calculator has read. Changes nothing if it throws `record_error`.
  void add(slice& into, std::uint64_t row, real_fields reals);
  /// May leave `into` half changed if it throws `record_error`.
  void merge(slice& into, const slice& later, tallies rule = tallies::left_out) const;

  /// Adds the types that the row gives to `min` and `max` to `types`. Returns whether one call has had
  /// several.
  bool note_ordered_types(std::uint64_t& types) const;
  /// Throws `record_error` if those calls cannot compare the row with what `other` holds.
  void require_comparable(const slice& other) const;

  bool has_tallies() const { return !tallied_.empty(); }
  /// Counts a slice in, or with a `sign` of -1 out.
  void count(running_tallies& whole, const slice& part, int sign) const;
  /// Gives `into` the tallies that merge() left out. They stay shared.
  void complete(slice& into, const running_tallies& whole) const;

 private:
  enum class role : std::uint8_t { merges, tallies, picks_first, picks_last };
  struct call {
    const aggregate::function* function;
    role does;
  };

  calculator& calculator_;
  std::vector<call> calls_;
  /// Indexes into `calls_`.
  std::vector<std::size_t> tallied_;
  std::vector<std::size_t> picking_;
  std::vector<std::size_t> ordering_;
  totals before_;
};

}  // namespace meander::aggregate
