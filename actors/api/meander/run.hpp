#pragma once

// What job::run() in <meander/job.hpp> takes and returns.

#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include <meander/catalog.hpp>
#include <meander/options.hpp>

namespace meander {

/// What to do with an earlier run in the data folder.
enum class start_mode : std::uint8_t {
  automatic,  ///< Go on with it if the job is the same, and refuse an edited job.
  resume,     ///< Go on with it even if the job was edited; state is matched by component name.
  fresh,      ///< Start over, replacing only files that this job wrote.
};

struct run_settings {
  /// The folder for logs and checkpoints. If empty, ".meander/JOB".
  std::string data;
  start_mode mode = start_mode::automatic;
  /// Stops the job after a last checkpoint, from which a later run goes on.
  std::stop_token stop;
};

struct component_summary {
  std::string name;
  std::uint64_t records_in = 0;
  std::uint64_t records_out = 0;
  std::uint64_t rejected = 0;
  std::uint64_t late = 0;
};

struct run_summary {
  /// False if the job was stopped before its input ended.
  bool finished = false;
  std::vector<component_summary> components;
};

namespace detail {

/// Runs `job`, a tree shaped like a job file, until it finishes or is stopped. Its paths are resolved against
/// the absolute `folder`. Throws `job_error` if the description is wrong, and `fatal_error` or `unavailable`
/// if the job fails.
run_summary run_job(const options& job, const std::string& folder, const catalog& types,
                    const run_settings& settings);

}  // namespace detail
}  // namespace meander
