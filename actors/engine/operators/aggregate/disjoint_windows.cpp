#include "actors/engine/operators/aggregate/disjoint_windows.hpp"

#include <algorithm>
#include <iterator>

namespace meander::aggregate {

void open_windows::save(boost::archive::binary_oarchive& archive, unsigned /*version*/) const {
  archive << static_cast<std::uint64_t>(by_end.size());
  for (const auto& [end, open] : by_end) archive << end.time << open.start << open.reals << open.so_far;
}

void open_windows::load(boost::archive::binary_iarchive& archive, unsigned /*version*/) {
  std::uint64_t count = 0;
  for (archive >> count; count > 0; --count) {
    timestamp end = 0;
    archive >> end;
    window& open = by_end[end];
    archive >> open.start >> open.reals >> open.so_far;
  }
}

bool disjoint_windows::add_to_window(state& open, const arrival& row) {
  static constexpr window_grid::stretch all_time{no_time, end_of_time};
  const bool has_bounds = type_ == window_rule::kind::fixed;
  const window_grid::stretch& own = has_bounds ? grid_.around(row.time) : all_time;
  if (has_bounds && own.until <= row.watermark) return false;
  calculator_.read(row.index);
  const auto [at, opens] = open.by_end.try_emplace(own.until);
  state::window& window = at->second;
  if (opens) {
    window.start = own.from;
    window.reals = row.reals;
  }
  try {
    calculator_.add_or_leave(window.so_far);
  } catch (const record_error&) {
    if (opens) open.by_end.erase(at);
    throw;
  }
  return true;
}

// A row's own session absorbs those that it touches and that have not ended.
bool disjoint_windows::add_to_session(state& open, const arrival& row) {
  auto& sessions = open.by_end;
  const timestamp own_end = row.time + gap_;
  const auto first = sessions.lower_bound(std::max(row.time, row.watermark));
  auto last = sessions.end();
  auto past = first;
  for (; past != sessions.end() && past->second.start <= own_end; ++past) last = past;
  if (first == past && own_end < row.watermark) return false;
  const bool is_alone = first != past && first == last;
  if (is_alone) calculator_.read(row.index);
  if (!is_alone || !calculator_.add_by_shortcuts(first->second.so_far)) {
    totals& joined = scratch_;
    joined.accumulators.resize(0);
    for (auto each = first; each != past; ++each) calculator_.merge(joined, each->second.so_far);
    calculator_.read(row.index);
    calculator_.add(joined);
    if (first == past) {
      sessions.emplace_hint(past, own_end, state::window{row.time, row.reals, joined});
      return true;
    }
    first->second.so_far = joined;
  }

  const timestamp end = std::max(own_end, last->first.time);
  if (!is_alone) sessions.erase(std::next(first), past);
  first->second.start = std::min(first->second.start, row.time);
  first->first.time = end;
  return true;
}

}  // namespace meander::aggregate
