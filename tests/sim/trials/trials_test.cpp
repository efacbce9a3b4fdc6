// Seeded trials: random jobs, layouts and faults.

#include <gtest/gtest.h>

#include "tests/sim/harness/trial.hpp"
#include "tests/sim/seeds.hpp"

namespace meander::test {
namespace {

class random_trials : public testing::TestWithParam<std::uint64_t> {};

TEST_P(random_trials, keep_every_promise) {
  const std::uint64_t count = seed_count(600);
  std::size_t faults = 0;
  failpoint_set reached;
  for (std::uint64_t seed = GetParam() * 1000 + 1; seed <= GetParam() * 1000 + count; ++seed) {
    const trial_outcome outcome = run_trial(seed, true);
    ASSERT_EQ(outcome.violation, "") << "replay it with ./dev sim 1 " << seed;
    faults += outcome.faults_struck;
    reached |= outcome.reached;
  }
  EXPECT_GT(faults, count);
  // The rarest failpoints take more seeds than a sanitized build has time for.
  if (is_sanitized) return;
  for (const failpoint_details& each : all_failpoints()) {
    if (each.name.starts_with("broker.")) continue;  // The overlay has trials of its own.
    EXPECT_TRUE(reached[static_cast<std::size_t>(each.point)]) << each.name << " was never reached";
  }
}

INSTANTIATE_TEST_SUITE_P(seeds, random_trials, testing::Range<std::uint64_t>(0, 3));

TEST(a_seed, replays_exactly) {
  std::uint64_t previous = 0;
  for (std::uint64_t seed = 1; seed <= seed_count(40); ++seed) {
    const std::uint64_t fingerprint = run_trial(seed, true).fingerprint;
    EXPECT_EQ(run_trial(seed, true).fingerprint, fingerprint) << "seed " << seed;
    EXPECT_NE(fingerprint, std::exchange(previous, fingerprint)) << "seed " << seed;
  }
}

TEST(output_of_random_graphs, does_not_depend_on_task_counts) {
  for (std::uint64_t seed = 1; seed <= seed_count(300); ++seed) {
    ASSERT_EQ(run_trial(seed, false).violation, "") << "seed " << seed;
  }
}

}  // namespace
}  // namespace meander::test
