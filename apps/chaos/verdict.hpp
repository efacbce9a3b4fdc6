#pragma once

// What a chaos run found.

#include <cstddef>
#include <string>
#include <vector>

#include "apps/chaos/comparison.hpp"
#include "apps/chaos/trial.hpp"

namespace meander {

struct compared_output {
  std::string component;
  output_difference difference;
};

struct verdict {
  std::vector<compared_output> outputs;
  /// What the subscribers got, each under a description in place of a component's name.
  std::vector<compared_output> events;
  /// Heals and snapshots do not count.
  std::size_t faults_struck = 0;
  std::size_t adaptations_committed = 0;
  /// The component at which two runs first part, if any does.
  std::string not_repeatable;
  /// How the job stopped over a flipped bit, if it rightly did.
  std::string loud_stop;
  std::vector<std::string> problems;

  bool passed() const { return problems.empty(); }
};

verdict judge(const trial_job& job, const trial_result& undisturbed, const trial_result& disturbed);

/// Names the first component that put out different records in two runs that both finished, and is
/// not entitled to.
void blame_difference(const trial_job& job, const job_status& one, const job_status& other, verdict& found);

}  // namespace meander
