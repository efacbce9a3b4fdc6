// Runs many simulated trials, on all cores. See docs/internals/simulation.md.

#include <fmt/core.h>

#include <vector>

#include "storage/base/log.hpp"
#include "tests/sim/harness/seed_runner.hpp"
#include "tests/sim/harness/trial.hpp"

namespace {

using namespace meander;

struct totals {
  std::size_t trials = 0;
  std::size_t failures = 0;
  std::size_t faults = 0;
  std::size_t adaptations = 0;
  std::size_t loud_stops = 0;
  std::vector<std::size_t> reached = std::vector<std::size_t>(all_failpoints().size());
  std::vector<std::size_t> crashed_at = reached;

  void add(const test::trial_outcome& outcome) {
    ++trials;
    failures += outcome.violation.empty() ? 0 : 1;
    faults += outcome.faults_struck;
    adaptations += outcome.adaptations;
    loud_stops += outcome.stopped_loudly ? 1 : 0;
    for (std::size_t point = 0; point < reached.size(); ++point) {
      reached[point] += outcome.reached[point] ? 1 : 0;
      crashed_at[point] += outcome.crashed_at[point] ? 1 : 0;
    }
  }
};

void report(const totals& sum, double seconds) {
  fmt::print("{:<28}{:>16}{:>18}\n", "failpoint", "seeds reaching", "seeds crashing");
  for (const failpoint_details& each : all_failpoints()) {
    const auto index = static_cast<std::size_t>(each.point);
    fmt::print("{:<28}{:>16}{:>18}\n", each.name, sum.reached[index], sum.crashed_at[index]);
  }
  fmt::print(
      "{} seeds in {:.1f} s, {:.1f} a second; {} faults struck; {} adaptations; {} loud stops on damaged "
      "data\n",
      sum.trials, seconds, static_cast<double>(sum.trials) / seconds, sum.faults, sum.adaptations,
      sum.loud_stops);
  fmt::print("simulator: {} passed, {} failed\n", sum.trials - sum.failures, sum.failures);
}

}  // namespace

int main(int argc, char** argv) {
  const auto seeds = test::read_seed_range({argv + 1, argv + argc});
  if (!seeds) {
    fmt::print(stderr, "usage: simulate COUNT [FIRST_SEED [THREADS]]\n");
    return 2;
  }
  const bool verbose = seeds->count == 1;
  if (verbose) set_log_level(log_level::debug);

  constexpr std::size_t most_failures = 3;
  totals sum;
  const double seconds = test::run_seeds(
      *seeds, [&](std::uint64_t seed) { return test::run_trial(seed, true, verbose); },
      [&](std::uint64_t seed, const test::trial_outcome& outcome) {
        sum.add(outcome);
        if (!outcome.violation.empty()) {
          fmt::print("seed {0} FAILED (replay it with ./dev sim 1 {0}): {1}\n\n", seed, outcome.violation);
        }
        return sum.failures < most_failures;
      });
  report(sum, seconds);
  return sum.failures == 0 ? 0 : 1;
}
