#include "actors/engine/operators/aggregate/sliding_windows.hpp"

#include <utility>

#include "actors/engine/operators/aggregate/disjoint_windows.hpp"

namespace meander::aggregate {

void open_slices::save(boost::archive::binary_oarchive& archive, unsigned /*version*/) const {
  archive << next << rows << by_window << ordered_types;
  save_slices(archive, waiting);
  begun.save(archive);
}

void open_slices::load(boost::archive::binary_iarchive& archive, unsigned version) {
  if (version == 0) {
    by_window = true;
    open_windows saved;
    saved.load(archive, version);
    for (auto& [end, open] : saved.by_end)
      waiting.emplace(window_range{open.start, open.start}, slice{std::move(open.so_far), 0, open.reals});
    return;
  }
  archive >> next >> rows >> by_window >> ordered_types;
  load_slices(archive, waiting);
  begun.load(archive);
}

bool sliding_windows::add(state& open, const arrival& row) {
  const window_grid::stretch& own = grid_.around(row.time);
  window_range windows = own.windows;
  const bool is_late = own.first_end <= row.watermark;
  if (is_late) {
    if (grid_.end(windows.last) <= row.watermark) return false;
    windows.first = grid_.first_ending_after(row.watermark);
  }
  calculator_.read(row.index);
  if (open.empty()) open.by_window = by_window_;
  if (open.by_window) {
    add_to_each(open, windows, row.reals);
  } else {
    if (slices_.note_ordered_types(open.ordered_types)) require_comparable(open, windows);
    add_to_slice(open, windows, row.reals);
  }
  return !is_late;
}

/// Or a word among numbers would spoil whole windows when their slices are merged.
void sliding_windows::require_comparable(const state& open, window_range windows) const {
  const auto check = [&](const auto& slices) {
    for (const auto& [theirs, each] : slices) {
      if (theirs.first <= windows.last && windows.first <= theirs.last) slices_.require_comparable(each);
    }
  };
  check(open.begun.slices());
  check(open.waiting);
}

void sliding_windows::add_to_slice(state& open, window_range windows, real_fields reals) {
  const auto at = open.waiting.lower_bound(windows);
  if (at != open.waiting.end() && at->first == windows) return slices_.add(at->second, ++open.rows, reals);
  slice opened;
  slices_.add(opened, ++open.rows, reals);
  open.waiting.emplace_hint(at, windows, std::move(opened));
}

void sliding_windows::add_to_each(state& open, window_range windows, real_fields reals) {
  // A trial, so that no window takes a row that another refuses.
  for (auto at = open.waiting.lower_bound({windows.first, windows.first});
       at != open.waiting.end() && at->first.last <= windows.last; ++at) {
    scratch_.so_far = at->second.so_far;
    calculator_.add(scratch_.so_far);
  }
  for (window_id each = windows.first; each <= windows.last; each = grid_.next(each))
    add_to_slice(open, {each, each}, reals);
}

closed_window sliding_windows::close_first(state& open) {
  const window_id closing = open.first();
  if (closing != open.next && !open.begun.slices().empty()) {
    // The watermark was set back. What has been put out once waits for the windows that it has not been in.
    for (auto& [windows, each] : open.begun.release())
      open.waiting.emplace(window_range{open.next, windows.last}, std::move(each));
  }
  open.next = closing;
  while (!open.waiting.empty() && open.waiting.begin()->first.first == closing)
    open.begun.push(open.waiting.extract(open.waiting.begin()), slices_);

  const timestamp start = grid_.start(closing);
  try {
    const slice& all = open.begun.total(scratch_, slices_);
    return {start, all.reals, &all.so_far};
  } catch (const record_error&) {
    return {start, open.begun.slices().begin()->second.reals, nullptr, std::current_exception()};
  }
}

void sliding_windows::drop_first(state& open) {
  open.begun.pop(open.next, slices_);
  open.next = grid_.next(open.next);
}

}  // namespace meander::aggregate
