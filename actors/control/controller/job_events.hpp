#pragma once

#include <string>
#include <vector>

#include "actors/stream/job/job_record.hpp"
#include "storage/base/log.hpp"

namespace meander {

struct job_event {
  log_level level = log_level::info;
  /// For the log's field `event`: "job_started", "job_ended", "task_restarted" or "adaptation_ended".
  const char* event = "";
  std::string message;
};

/// What an operator wants to read of one change to a job's record. `before` is null for a new job.
std::vector<job_event> events_between(const job_record* before, const job_record& after);

}  // namespace meander
