#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace meander::detail {

/// Finds, by hash, the position of an entry in an array without gaps, and knows which entries have changed.
/// Unlike a general hash map it can be prefetched, and it leaves the entries packed for saving.
/// Linear probing, at most half full.
class key_index {
 public:
  static constexpr std::uint32_t none = UINT32_MAX;

  /// `matches(position)` says whether that entry has the key. Returns `none` if no entry has.
  std::uint32_t find(std::uint64_t hash, const auto& matches) const {
    for (std::size_t at = hash & mask_;; at = (at + 1) & mask_) {
      const slot candidate = slots_[at];
      if (candidate.position == none) return none;
      if (candidate.hash == static_cast<std::uint32_t>(hash) && matches(candidate.position)) {
        return candidate.position;
      }
    }
  }

  /// Inlined by force: GCC drops calls to a function that does nothing but prefetch.
  [[gnu::always_inline]] void prefetch(std::uint64_t hash) const {
    __builtin_prefetch(&slots_[hash & mask_]);
  }
  [[gnu::always_inline]] void prefetch_mark(std::size_t position) const {
    if (unchanged_ > 0) __builtin_prefetch(marks_.data() + position);
  }
  /// The position that find() would most likely return, or `none`.
  [[gnu::always_inline]] std::uint32_t guess(std::uint64_t hash) const {
    // Arithmetic in place of branches, which would often be mispredicted.
    const auto differs = [&](std::size_t at) { return slots_[at].hash != static_cast<std::uint32_t>(hash); };
    std::size_t at = hash & mask_;
    at = (at + static_cast<std::size_t>(differs(at))) & mask_;
    at = (at + static_cast<std::size_t>(differs(at))) & mask_;
    return slots_[at].position | (0U - static_cast<std::uint32_t>(differs(at)));
  }

  /// Notes a new, changed entry at the end of the array.
  void push(std::uint64_t hash);
  /// Forgets an entry. The last one takes its position.
  void remove(std::uint32_t position);

  /// Where all keys are busy, this soon has no mark to look at.
  void mark_changed(std::uint32_t position) {
    if (unchanged_ == 0) return;
    unchanged_ -= 1U - marks_[position].changed;
    marks_[position].changed = 1;
  }
  void mark_saved(std::uint32_t position) {
    unchanged_ += marks_[position].changed;
    marks_[position] = {.hash = marks_[position].hash, .saved = 1};
  }
  /// Whether a checkpoint holds the entry's key.
  bool was_saved(std::uint32_t position) const { return marks_[position].saved != 0; }
  /// Returns the changed entries, or with `all` every one. They now count as saved, and as owed to that save.
  std::vector<std::uint32_t> owe(bool all);
  /// Whether there is such an entry and it was owed. It no longer is.
  bool pay(std::uint32_t position) {
    if (position >= marks_.size() || marks_[position].owed == 0) return false;
    marks_[position].owed = 0;
    return true;
  }
  bool has_changes() const { return unchanged_ < marks_.size(); }

 private:
  struct slot {
    std::uint32_t hash = 0;
    std::uint32_t position = none;
  };
  static constexpr unsigned mark_hash_bits = 29;
  struct mark {
    /// Enough of it to find the slot, so that no key is hashed again.
    std::uint32_t hash : mark_hash_bits;
    std::uint32_t changed : 1;
    std::uint32_t saved : 1;
    std::uint32_t owed : 1;
  };

  std::size_t slot_of(std::uint32_t position) const;
  void place(slot added);
  void resize(std::size_t slot_count);

  std::vector<slot> slots_{1};
  std::size_t mask_ = 0;
  std::vector<mark> marks_;
  std::size_t unchanged_ = 0;
};

}  // namespace meander::detail
