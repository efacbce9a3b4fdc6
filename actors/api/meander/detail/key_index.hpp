#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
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
  [[gnu::always_inline]] void prefetch_mark(std::uint32_t position) const {
    __builtin_prefetch(&marks_[position]);
  }
  /// The position that find() would most likely return, or `none`.
  std::uint32_t guess(std::uint64_t hash) const {
    // An index in place of a branch, which would often be mispredicted.
    const bool is_displaced = slots_[hash & mask_].hash != static_cast<std::uint32_t>(hash);
    return slots_[(hash + static_cast<std::uint64_t>(is_displaced)) & mask_].position;
  }

  /// Notes a new, changed entry at the end of the array.
  void push(std::uint64_t hash);
  /// Forgets an entry. The last one, whose hash is `last_hash`, takes its position.
  void remove(std::uint32_t position, std::uint64_t hash, std::uint64_t last_hash);

  void mark_changed(std::uint32_t position) { marks_[position].changed = true; }
  void mark_saved(std::uint32_t position) { marks_[position] = {.changed = false, .saved = true}; }
  /// Whether a checkpoint holds the entry's key.
  bool was_saved(std::uint32_t position) const { return marks_[position].saved; }
  /// Returns the changed entries, or with `all` every one. They now count as saved, and as owed to that save.
  std::vector<std::uint32_t> owe(bool all);
  /// Whether there is such an entry and it was owed. It no longer is.
  bool pay(std::uint32_t position) {
    return position < marks_.size() && std::exchange(marks_[position].owed, false);
  }
  bool has_changes() const;

 private:
  struct slot {
    std::uint32_t hash = 0;
    std::uint32_t position = none;
  };
  struct mark {
    bool changed = true;
    bool saved = false;
    bool owed = false;
  };

  std::size_t slot_of(std::uint32_t position, std::uint64_t hash) const;
  void place(slot added);
  void resize(std::size_t slot_count);

  std::vector<slot> slots_{1};
  std::size_t mask_ = 0;
  std::vector<mark> marks_;
};

}  // namespace meander::detail
