#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace meander::test {

struct overlay_outcome {
  /// Empty if every promise held.
  std::string violation;
  std::size_t brokers = 0;
  std::uint64_t epochs = 0;
  std::uint64_t faults = 0;
  std::uint64_t disks_restored = 0;
  std::uint64_t stores_restored = 0;
  std::uint64_t deliveries = 0;
  std::uint64_t misses = 0;
  /// By failpoint.
  std::vector<std::uint64_t> crashes_at;
};

/// Builds a random overlay, and publishes to it while brokers join, leave and crash, links break,
/// and disks and the store go back in time. Then each subscriber must have what a plain filter gives, and on
/// the overlay at rest each event must cross exactly the tree links that lead to a match. One seed in fifty
/// has up to 100 brokers.
overlay_outcome run_overlay_trial(std::uint64_t seed, bool verbose = false);

}  // namespace meander::test
