#pragma once

// Timers in order, in blocks of a few dozen. Most are added near the end and taken from the front, so unlike
// a tree this seldom allocates, and seldom misses the cache.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <meander/detail/timer_queue.hpp>

namespace meander::detail {

class timer_list {
 public:
  using timer = timer_queue::timer;
  struct entry : timer {
    /// Whether a checkpoint holds it.
    bool saved = false;
  };

  /// Null if there is none. Lasts until the list changes.
  const entry* first() const { return blocks_.empty() ? nullptr : &blocks_[0].entries[blocks_[0].taken]; }
  std::size_t size() const { return size_; }

  /// False if it is there already.
  bool insert(timer added);
  std::optional<entry> erase(const timer& erased);
  /// Requires a first().
  entry pop();

  /// Calls `visit(entry&)`, in order, for all the timers of these times and perhaps a few more.
  void visit_between(timestamp earliest, timestamp latest, const auto& visit) {
    for (std::size_t index = block_for({earliest}); index < blocks_.size(); ++index) {
      const std::span<entry> entries = blocks_[index].live();
      if (entries.front().time > latest) return;
      for (entry& each : entries) visit(each);
    }
  }

 private:
  /// Always has an entry that is not taken.
  struct block {
    std::vector<entry> entries;
    std::size_t taken = 0;

    std::span<entry> live() { return std::span(entries).subspan(taken); }
    std::vector<entry>::iterator place_of(const timer& sought);
    void drop_taken();
  };

  /// The first block that does not end before the timer; their number if all do.
  std::size_t block_for(const timer& sought) const;
  void append(timer added);
  void halve(std::size_t index);

  std::vector<block> blocks_;
  std::size_t size_ = 0;
};

}  // namespace meander::detail
