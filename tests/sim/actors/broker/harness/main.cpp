// Runs trials of the broker overlay: `./dev sim --brokers COUNT [FIRST_SEED]`.

#include <fmt/core.h>

#include <algorithm>

#include "storage/base/failpoint.hpp"
#include "tests/sim/actors/broker/harness/overlay_trial.hpp"
#include "tests/sim/harness/seed_runner.hpp"

int main(int argc, char** argv) {
  using namespace meander;
  const auto seeds = test::read_seed_range({argv + 1, argv + argc});
  if (!seeds) {
    fmt::print(stderr, "usage: simulate_brokers COUNT [FIRST_SEED [THREADS]]\n");
    return 2;
  }
  test::overlay_outcome sum{.crashes_at = std::vector<std::uint64_t>(all_failpoints().size())};
  std::uint64_t trials = 0;
  std::uint64_t failures = 0;
  const double seconds = test::run_seeds(
      *seeds, [&](std::uint64_t seed) { return test::run_overlay_trial(seed, seeds->count == 1); },
      [&](std::uint64_t seed, const test::overlay_outcome& outcome) {
        ++trials;
        sum.brokers = std::max(sum.brokers, outcome.brokers);
        sum.epochs += outcome.epochs;
        sum.faults += outcome.faults;
        sum.disks_restored += outcome.disks_restored;
        sum.stores_restored += outcome.stores_restored;
        sum.deliveries += outcome.deliveries;
        sum.misses += outcome.misses;
        for (std::size_t at = 0; at < outcome.crashes_at.size(); ++at)
          sum.crashes_at[at] += outcome.crashes_at[at];
        if (outcome.violation.empty()) return true;
        fmt::print("seed {0} FAILED (replay it with ./dev sim --brokers 1 {0}): {1}\n", seed,
                   outcome.violation);
        return ++failures < 10;
      });
  fmt::print("{:<28}{:>10}\n", "failpoint", "crashes");
  for (const failpoint_details& each : all_failpoints()) {
    if (!each.name.starts_with("broker.")) continue;
    fmt::print("{:<28}{:>10}\n", each.name, sum.crashes_at[static_cast<std::size_t>(each.point)]);
  }
  fmt::print(
      "{} seeds in {:.1f} s, with up to {} brokers; {} epochs, {} faults, {} old disks, {} old stores, "
      "{} deliveries, {} notices of misses\n",
      trials, seconds, sum.brokers, sum.epochs, sum.faults, sum.disks_restored, sum.stores_restored,
      sum.deliveries, sum.misses);
  fmt::print("simulator: {} passed, {} failed\n", trials - failures, failures);
  return failures == 0 ? 0 : 1;
}
