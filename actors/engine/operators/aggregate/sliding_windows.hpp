#pragma once

// Windows that overlap. A row goes into one slice, which is known by the first and the last window that take
// the row. So one that is late for some of its windows has a slice that begins with a later window.

#include <algorithm>
#include <map>

#include <meander/detail/keyed_store.hpp>

#include "actors/engine/operators/aggregate/slice_queue.hpp"
#include "actors/engine/operators/aggregate/window_rows.hpp"

namespace meander::aggregate {

/// One key's slices.
struct open_slices {
  /// Those whose first window has yet to close. Only these take rows.
  std::multimap<window_range, slice> waiting;
  /// The others, which are all in the window `next`.
  slice_queue begun;
  window_id next = 0;
  std::uint64_t rows = 0;
  /// Set in a job that version 0.1.0 began, which had totals for each window. It goes on with a slice for
  /// each, so that a replay rounds reals as they were rounded before.
  bool by_window = false;
  /// See slice_calculator::note_ordered_types().
  std::uint64_t ordered_types = 0;

  bool empty() const { return waiting.empty() && begun.slices().empty(); }
  window_id first() const {
    if (waiting.empty()) return next;
    return begun.slices().empty() ? waiting.begin()->first.first
                                  : std::min(next, waiting.begin()->first.first);
  }

  [[gnu::always_inline]] void prefetch() const {
    if (!waiting.empty()) detail::prefetch_object(*waiting.begin());
    if (!begun.slices().empty()) detail::prefetch_object(*begun.slices().begin());
  }

  void save(boost::archive::binary_oarchive& archive, unsigned version) const;
  void load(boost::archive::binary_iarchive& archive, unsigned version);
  BOOST_SERIALIZATION_SPLIT_MEMBER()
};

class sliding_windows {
 public:
  using state = open_slices;

  sliding_windows(const plan& checked, calculator& arithmetic)
      : grid_(checked.window),
        calculator_(arithmetic),
        slices_(checked, arithmetic),
        by_window_(checked.rounds_numbers) {}

  /// False if the row is late for any of its windows; the others take it. Changes nothing if it throws
  /// `record_error`.
  bool add(state& open, const arrival& row);

  // These are for a key that has a window.
  timestamp first_end(const state& open) const { return grid_.end(open.first()); }
  closed_window close_first(state& open);
  /// Follows close_first().
  void drop_first(state& open);

 private:
  void require_comparable(const state& open, window_range windows) const;
  void add_to_slice(state& open, window_range windows, real_fields reals);
  void add_to_each(state& open, window_range windows, real_fields reals);

  window_grid grid_;
  calculator& calculator_;
  slice_calculator slices_;
  bool by_window_;
  slice scratch_;
};

}  // namespace meander::aggregate

// Version 0 is open_windows.
BOOST_CLASS_VERSION(meander::aggregate::open_slices, 1)
