#include "actors/api/timer_list.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace meander::detail {
namespace {

constexpr std::size_t block_timers = 32;

bool fires_before(const timer_list::timer& one, const timer_list::timer& other) {
  return one.time != other.time ? one.time < other.time : one.key < other.key;
}

}  // namespace

std::vector<timer_list::entry>::iterator timer_list::block::place_of(const timer& sought) {
  return std::lower_bound(entries.begin() + taken, entries.end(), sought, fires_before);
}

void timer_list::block::drop_taken() {
  entries.erase(entries.begin(), entries.begin() + std::exchange(taken, 0));
}

bool timer_list::insert(timer added) {
  const std::size_t index = block_for(added);
  if (index == blocks_.size()) {
    append(std::move(added));
  } else {
    block& home = blocks_[index];
    const auto place = home.place_of(added);
    if (!fires_before(added, *place)) return false;
    if (home.entries.size() == block_timers) {
      home.taken > 0 ? home.drop_taken() : halve(index);
      return insert(std::move(added));
    }
    home.entries.insert(place, entry{std::move(added)});
    home.may_have_unsaved = true;
  }
  ++size_;
  return true;
}

std::optional<timer_list::entry> timer_list::erase(const timer& erased) {
  const std::size_t index = block_for(erased);
  if (index == blocks_.size()) return std::nullopt;
  block& home = blocks_[index];
  const auto place = home.place_of(erased);
  if (fires_before(erased, *place)) return std::nullopt;
  entry found = std::move(*place);
  home.entries.erase(place);
  --size_;
  if (home.live().empty()) {
    blocks_.erase(blocks_.begin() + index);
  } else if (4 * home.live().size() < home.entries.capacity()) {
    home.drop_taken();
    home.entries.shrink_to_fit();
  }
  return found;
}

timer_list::entry timer_list::pop() {
  block& front = blocks_.front();
  entry due = std::move(front.entries[front.taken++]);
  --size_;
  if (front.live().empty()) {
    blocks_.pop_front();
  } else {
    // The lists of many key groups take turns, which is more than the processor foresees.
    __builtin_prefetch(front.live().data() + std::min<std::size_t>(2, front.live().size()));
  }
  return due;
}

std::size_t timer_list::block_for(const timer& sought) const {
  const auto ends_before = [&](const block& each) { return fires_before(each.entries.back(), sought); };
  const std::size_t count = blocks_.size();
  if (count == 0 || ends_before(blocks_.back())) return count;
  if (count == 1 || ends_before(blocks_[count - 2])) return count - 1;
  return std::partition_point(blocks_.begin(), blocks_.end(), ends_before) - blocks_.begin();
}

void timer_list::append(timer added) {
  if (blocks_.empty()) {
    blocks_.emplace_back();
  } else if (blocks_.back().entries.size() == block_timers) {
    blocks_.emplace_back().entries.reserve(block_timers);
  }
  blocks_.back().entries.push_back({std::move(added)});
  blocks_.back().may_have_unsaved = true;
}

void timer_list::halve(std::size_t index) {
  std::vector<entry>& full = blocks_[index].entries;
  const auto middle = full.begin() + block_timers / 2;
  block later{.may_have_unsaved = blocks_[index].may_have_unsaved};
  later.entries.reserve(block_timers);
  std::move(middle, full.end(), std::back_inserter(later.entries));
  full.erase(middle, full.end());
  blocks_.insert(blocks_.begin() + index + 1, std::move(later));
}

}  // namespace meander::detail
