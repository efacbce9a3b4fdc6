#include <gtest/gtest.h>

#include "storage/base/failpoint.hpp"
#include "tests/sim/actors/broker/harness/overlay_trial.hpp"
#include "tests/sim/seeds.hpp"

namespace meander::test {
namespace {

TEST(overlay_trials, keep_every_promise_and_crash_at_every_failpoint) {
  std::vector<std::uint64_t> crashes_at(all_failpoints().size());
  std::size_t most_brokers = 0;
  std::uint64_t disks_restored = 0;
  std::uint64_t stores_restored = 0;
  for (std::uint64_t seed = 1; seed <= seed_count(199); ++seed) {
    const overlay_outcome outcome = run_overlay_trial(seed);
    ASSERT_EQ(outcome.violation, "") << "replay it with ./dev sim --brokers 1 " << seed;
    for (std::size_t at = 0; at < crashes_at.size(); ++at) crashes_at[at] += outcome.crashes_at[at];
    most_brokers = std::max(most_brokers, outcome.brokers);
    disks_restored += outcome.disks_restored;
    stores_restored += outcome.stores_restored;
  }
  if (is_sanitized) return;
  EXPECT_EQ(most_brokers, 100);
  EXPECT_GT(disks_restored, 0);
  EXPECT_GT(stores_restored, 0);
  for (const failpoint_details& each : all_failpoints()) {
    if (!each.name.starts_with("broker.")) continue;
    EXPECT_GT(crashes_at[static_cast<std::size_t>(each.point)], 0) << each.name;
  }
}

}  // namespace
}  // namespace meander::test
