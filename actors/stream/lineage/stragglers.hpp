#pragma once

// A straggler is a record that would be late if the watermark only followed the newest time. Input that is in
// order, or within `max_delay` of it, has none.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <meander/step.hpp>

namespace meander {

/// Where a record takes the watermark by itself. Only the end of the input may take it to the end of time.
constexpr timestamp watermark_after(timestamp time, timestamp max_delay) {
  return std::clamp(time, no_time + max_delay, end_of_time - 1) - max_delay;
}

/// Bounds the times of a source's stragglers from any place on. It is logged with every step, so it stays
/// small: neighbours are merged, which can only lower a ceiling.
class stragglers {
 public:
  static constexpr std::size_t max_entries = 128;

  /// Requires that places never fall.
  void add(std::uint64_t place, timestamp time);
  void add_all(const stragglers& others);
  /// No straggler at this place or after it is earlier. `end_of_time` if there is none.
  timestamp ceiling_from(std::uint64_t place) const;
  void forget_before(std::uint64_t place);
  /// The last place at which the ceiling is as low as it is now. Requires !empty().
  std::uint64_t first_rise() const { return entries_.front().last_place; }
  /// Takes what a scan of just the places up to first_rise() has found.
  void refine(const stragglers& finer);

  bool empty() const { return entries_.empty(); }
  void serialize(auto& archive) { archive(entries_, block_bits_); }

 private:
  /// The earliest time among the stragglers after the entry before, up to `last_place`.
  struct entry {
    std::uint64_t last_place = 0;
    timestamp earliest = 0;

    void serialize(auto& archive) { archive(last_place, earliest); }
  };

  /// Neither member falls.
  std::vector<entry> entries_;
  /// While adding: places that differ only in this many low bits share an entry.
  std::uint8_t block_bits_ = 0;
};

}  // namespace meander
