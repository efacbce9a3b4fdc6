#pragma once

// The user's job as chaos runs it. Mistakes are thrown as `job_error`.

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "actors/stream/job/status.hpp"
#include "apps/setup/job_flags.hpp"
#include "storage/base/clock.hpp"

namespace meander {

struct trial_output {
  std::string component;
  /// Its name in the output folder.
  std::string file;
};

struct trial_job {
  job_description description;
  job_graph graph;
  std::vector<trial_output> outputs;
  /// Sources that could not be counted or paced, and may never end.
  std::vector<std::string> live_sources;
  /// The components that say `repeatable: false`, and all after them. Their records may differ between runs.
  std::set<std::string> varying;
  /// What the trial publishes for it to subscribe to, a line each.
  std::vector<std::string> events;
};

struct trial_job_settings {
  /// Absolute. Every file that the job writes goes here.
  std::string output_folder;
  /// Finite sources are paced to last this long.
  duration length{0};
  std::vector<std::string> nodes;
  bool keep_checkpoint_interval = false;
  /// A file of JSON Lines, or empty.
  std::string events_file;
};

/// Reads each finite source once, to count its records.
trial_job prepare_trial_job(const checked_job& job, const trial_job_settings& settings);

/// How many events the job was given and has published, by the counts of `run`.
std::uint64_t events_due(const trial_job& job, const job_status& run);

}  // namespace meander
