#pragma once

// Timers in order, in blocks of a few dozen. Most are added near the end and taken from the front, so unlike
// a tree this seldom allocates, and seldom misses the cache.

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <meander/detail/timer_queue.hpp>

#include <boost/container/deque.hpp>

namespace meander::detail {

class timer_list {
 public:
  using timer = timer_queue::timer;
  struct entry : timer {
    /// Whether a checkpoint holds it.
    bool saved = false;
  };

  /// Null if there is none. Lasts until the list changes.
  const entry* first() const {
    return blocks_.empty() ? nullptr : &blocks_.front().entries[blocks_.front().taken];
  }
  std::size_t size() const { return size_; }

  /// False if it is there already.
  bool insert(timer added);
  std::optional<entry> erase(const timer& erased);
  /// Requires a first().
  entry pop();

  /// Calls `visit(timer)` in order for the unsaved timers, or with `all` for each. Then all count as saved.
  void save(bool all, const auto& visit) {
    for (block& each : blocks_) {
      if (!std::exchange(each.may_have_unsaved, false) && !all) continue;
      for (entry& kept : each.live()) {
        if (!std::exchange(kept.saved, true) || all) visit(kept);
      }
    }
  }

 private:
  /// Always has an entry that is not taken.
  struct block {
    std::vector<entry> entries;
    std::size_t taken = 0;
    bool may_have_unsaved = false;

    std::span<entry> live() { return std::span(entries).subspan(taken); }
    std::vector<entry>::iterator place_of(const timer& sought);
    void drop_taken();
  };

  /// The first block that does not end before the timer; their number if all do.
  std::size_t block_for(const timer& sought) const;
  void append(timer added);
  void halve(std::size_t index);

  /// Unlike std::deque, it allocates nothing while empty.
  boost::container::deque<block> blocks_;
  std::size_t size_ = 0;
};

}  // namespace meander::detail
