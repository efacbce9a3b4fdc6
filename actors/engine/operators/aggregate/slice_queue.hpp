#pragma once

// The slices of a key's present window, as a queue of two stacks. Those that leave first are the front, and
// each has the total of itself and the rest of the front. The others, the back, have one total. So a window
// is one merge of two totals. When the front has left, the back becomes the front, at one merge for each
// slice.
//
// The order of merges decides how reals are rounded. It follows from the windows and their slices alone, and
// a checkpoint has all that it depends on.

#include <map>
#include <memory>
#include <vector>

#include <meander/detail/archives.hpp>

#include "actors/engine/operators/aggregate/slice.hpp"
#include "actors/engine/operators/aggregate/window_grid.hpp"

namespace meander::aggregate {

class slice_queue {
  struct by_last {
    bool operator()(const window_range& one, const window_range& other) const {
      return one.last < other.last;
    }
  };

 public:
  using slice_map = std::multimap<window_range, slice, by_last>;

  const slice_map& slices() const { return slices_; }
  /// Empties the queue.
  slice_map release();

  void push(slice_map::node_type entering, const slice_calculator& arithmetic);
  /// Of all slices, of which there must be one. It may lie in `scratch`. Throws `record_error`.
  const slice& total(slice& scratch, const slice_calculator& arithmetic);
  /// Drops the slices that are in no later window.
  void pop(window_id closed, const slice_calculator& arithmetic);

  void save(boost::archive::binary_oarchive& archive) const;
  void load(boost::archive::binary_iarchive& archive);

 private:
  struct front_total {
    slice_map::const_iterator from;
    slice sum;
  };

  struct stacks {
    /// The last window that has a slice of the front.
    window_id front_last = 0;
    slice back;
    // These are not saved, and are computed when they are missing.
    /// From the front's last slice towards its first.
    std::vector<front_total> front;
    running_tallies tallies;
  };

  void merge_each(slice& whole, const slice_calculator& arithmetic) const;
  void merge_stacks(slice& whole, const slice_calculator& arithmetic);
  const slice& whole_front(const slice_calculator& arithmetic);
  void forget_front_through(window_id last);
  void move_all_to_front();

  slice_map slices_;
  /// Null until a window needs them.
  std::unique_ptr<stacks> stacks_;
};

/// For a multimap from window_range to slice.
void save_slices(boost::archive::binary_oarchive& archive, const auto& slices) {
  archive << static_cast<std::uint64_t>(slices.size());
  for (const auto& [windows, each] : slices) each.save(archive << windows.first << windows.last);
}

void load_slices(boost::archive::binary_iarchive& archive, auto& slices) {
  std::uint64_t count = 0;
  for (archive >> count; count > 0; --count) {
    window_range windows;
    archive >> windows.first >> windows.last;
    slices.emplace_hint(slices.end(), windows, slice())->second.load(archive);
  }
}

}  // namespace meander::aggregate
