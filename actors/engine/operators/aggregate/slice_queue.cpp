#include "actors/engine/operators/aggregate/slice_queue.hpp"

#include <algorithm>
#include <utility>

namespace meander::aggregate {

slice_queue::slice_map slice_queue::release() {
  stacks_.reset();
  return std::exchange(slices_, {});
}

void slice_queue::push(slice_map::node_type entering, const slice_calculator& arithmetic) {
  const slice& added = entering.mapped();
  if (stacks_ && !stacks_->tallies.empty()) arithmetic.count(stacks_->tallies, added, 1);
  if (stacks_ && entering.key().last <= stacks_->front_last) {
    forget_front_through(entering.key().last);
  } else if (stacks_) {
    try {
      arithmetic.merge(stacks_->back, added);
    } catch (const record_error&) {
      move_all_to_front();
      stacks_->front_last = std::max(stacks_->front_last, entering.key().last);
    }
  }

  // Slices that leave together become one, so late rows add no more than one slice to each window.
  if (const auto same = slices_.find(entering.key()); same != slices_.end()) {
    try {
      slice both = same->second;
      arithmetic.merge(both, added, slice_calculator::tallies::merged);
      same->second = std::move(both);
      return;
    } catch (const record_error&) {  // They stay apart, and total() reports it.
    }
  }
  slices_.insert(slices_.end(), std::move(entering));
}

const slice& slice_queue::total(slice& scratch, const slice_calculator& arithmetic) {
  // About as many merges as the stacks take for a window.
  constexpr std::size_t few = 4;
  if (slices_.size() == 1) return slices_.begin()->second;
  if (slices_.size() <= few && !arithmetic.has_tallies()) {
    merge_each(scratch, arithmetic);
  } else {
    merge_stacks(scratch, arithmetic);
  }
  return scratch;
}

void slice_queue::merge_each(slice& whole, const slice_calculator& arithmetic) const {
  whole.clear();
  for (const auto& [windows, each] : slices_) arithmetic.merge(whole, each);
}

void slice_queue::merge_stacks(slice& whole, const slice_calculator& arithmetic) {
  if (!stacks_) {
    stacks_ = std::make_unique<stacks>();
    move_all_to_front();
  }
  try {
    whole = whole_front(arithmetic);
    arithmetic.merge(whole, stacks_->back);
  } catch (const record_error&) {
    // A part of the window may overflow where the window does not.
    merge_each(whole, arithmetic);
  }
  if (arithmetic.has_tallies() && stacks_->tallies.empty()) {
    for (const auto& [windows, each] : slices_) arithmetic.count(stacks_->tallies, each, 1);
  }
  arithmetic.complete(whole, stacks_->tallies);
}

const slice& slice_queue::whole_front(const slice_calculator& arithmetic) {
  std::vector<front_total>& front = stacks_->front;
  auto done =
      front.empty() ? std::as_const(slices_).upper_bound({.last = stacks_->front_last}) : front.back().from;
  while (done != slices_.begin()) {
    front_total longer{--done};
    arithmetic.merge(longer.sum, done->second);
    if (!front.empty()) arithmetic.merge(longer.sum, front.back().sum);
    front.push_back(std::move(longer));
  }
  return front.back().sum;
}

void slice_queue::pop(window_id closed, const slice_calculator& arithmetic) {
  if (stacks_) forget_front_through(closed);
  while (!slices_.empty() && slices_.begin()->first.last <= closed) {
    if (stacks_ && !stacks_->tallies.empty()) arithmetic.count(stacks_->tallies, slices_.begin()->second, -1);
    slices_.erase(slices_.begin());
  }
  if (slices_.empty()) stacks_.reset();
  if (stacks_ && stacks_->front_last <= closed) move_all_to_front();
}

void slice_queue::forget_front_through(window_id last) {
  std::vector<front_total>& front = stacks_->front;
  while (!front.empty() && front.back().from->first.last <= last) front.pop_back();
}

void slice_queue::move_all_to_front() {
  stacks_->front_last = slices_.rbegin()->first.last;
  stacks_->front.clear();
  stacks_->back.clear();
}

void slice_queue::save(boost::archive::binary_oarchive& archive) const {
  save_slices(archive, slices_);
  archive << (stacks_ != nullptr);
  if (stacks_) stacks_->back.save(archive << stacks_->front_last);
}

void slice_queue::load(boost::archive::binary_iarchive& archive) {
  load_slices(archive, slices_);
  bool has_stacks = false;
  archive >> has_stacks;
  if (!has_stacks) return;
  stacks_ = std::make_unique<stacks>();
  stacks_->back.load(archive >> stacks_->front_last);
}

}  // namespace meander::aggregate
