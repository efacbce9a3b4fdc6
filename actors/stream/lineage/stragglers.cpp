#include "actors/stream/lineage/stragglers.hpp"

#include <utility>

namespace meander {

void stragglers::add(std::uint64_t place, timestamp time) {
  while (!entries_.empty() && entries_.back().earliest >= time) entries_.pop_back();
  if (!entries_.empty() && entries_.back().last_place >> block_bits_ == place >> block_bits_) {
    entries_.back().last_place = place;
    return;
  }
  entries_.push_back({place, time});
  if (entries_.size() <= max_entries) return;
  ++block_bits_;
  for (const entry& each : std::exchange(entries_, {})) add(each.last_place, each.earliest);
}

void stragglers::add_all(const stragglers& others) {
  std::vector<entry> all = std::exchange(entries_, {});
  all.insert(all.end(), others.entries_.begin(), others.entries_.end());
  std::ranges::stable_sort(all, {}, &entry::last_place);
  for (const entry& each : all) add(each.last_place, each.earliest);
}

timestamp stragglers::ceiling_from(std::uint64_t place) const {
  const auto next = std::ranges::lower_bound(entries_, place, {}, &entry::last_place);
  return next == entries_.end() ? end_of_time : next->earliest;
}

void stragglers::forget_before(std::uint64_t place) {
  entries_.erase(entries_.begin(), std::ranges::lower_bound(entries_, place, {}, &entry::last_place));
}

void stragglers::refine(const stragglers& finer) {
  const entry coarse = entries_.front();
  const timestamp later = ceiling_from(coarse.last_place + 1);
  std::vector<entry> refined;
  for (const entry& each : finer.entries_) {
    refined.push_back(
        {std::min(each.last_place, coarse.last_place), std::clamp(each.earliest, coarse.earliest, later)});
    if (each.last_place >= coarse.last_place) break;
  }
  entries_.insert(entries_.erase(entries_.begin()), refined.begin(), refined.end());
}

}  // namespace meander
