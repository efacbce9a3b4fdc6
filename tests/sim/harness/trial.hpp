#pragma once

#include <cstdint>
#include <string>

#include "actors/simulation/simulated_cluster.hpp"

namespace meander::test {

struct trial_outcome {
  /// The promise that was broken, with the job and the faults. Empty if none was.
  std::string violation;
  std::uint64_t fingerprint = 0;
  std::size_t faults_struck = 0;
  /// Those that changed the job.
  std::size_t adaptations = 0;
  /// The job failed on damaged data, as it may.
  bool stopped_loudly = false;
  failpoint_set reached;
  failpoint_set crashed_at;
};

/// Runs the job, layout and faults that the seed picks, and checks the promises. With `verbose` it prints
/// what happens.
trial_outcome run_trial(std::uint64_t seed, bool with_faults, bool verbose = false);

}  // namespace meander::test
