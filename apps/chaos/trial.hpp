#pragma once

// One run of a job on node processes of its own, under a schedule that may be empty.

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "apps/chaos/event_traffic.hpp"
#include "apps/chaos/fault_driver.hpp"
#include "apps/chaos/reshaper.hpp"
#include "apps/chaos/trial_job.hpp"

namespace meander {

struct trial_settings {
  /// For the nodes' data and logs. At the end `output_folder` becomes its subfolder "output".
  std::string folder;
  std::string output_folder;
  std::vector<std::string> plugin_files;
  /// How long the job may stand still once the schedule is over, and how long live sources may last.
  duration patience{0};
  std::stop_token interrupt;
};

struct trial_result {
  /// As last seen.
  job_status job;
  /// Why the job did not finish. Empty if it did.
  std::string unfinished;
  /// It stood still, rather than going on without end.
  bool stalled = false;
  /// A fault has `struck_at` only if the job was seen running afterwards.
  fault_record sabotage;
  /// In the schedule's order.
  std::vector<adaptation_outcome> adaptations;
  event_record events;
  duration length{0};
  duration longest_gap{0};
  std::string output_folder;
};

/// Throws `command_failed` if the nodes or the job cannot be started, or on an interrupt.
trial_result run_trial(const trial_job& job, const scenario& plan, const trial_settings& settings);

}  // namespace meander
