#pragma once

// What the commands tell people about jobs and clusters.

#include <string>

#include "actors/stream/job/status.hpp"
#include "actors/stream/job/submission.hpp"

namespace meander {

std::string to_string(adaptation_entry::outcome state);
/// "up", "draining" or "down".
std::string state_of(const node_status& node);

/// "rivers: started, replicas: 2", or from which step it resumes.
std::string describe(const submit_receipt& receipt);
/// "running", or "waiting: REASON".
std::string state_and_reason(const job_status& job);
/// One line: records read and written so far, and any that were rejected or late.
std::string progress_text(const job_status& job);
/// A table of each component's records, followed by loss_report().
std::string summary_report(const job_status& job);
/// A line for each component's rejected records, and for its late ones. Empty if there are none.
std::string loss_report(const job_status& job);
/// The job with a row for each task.
std::string job_report(const job_status& job);
/// One line: "adaptation 3, split weekly from 2 to 4 tasks: committed in 120 ms, with a pause of 8.5 ms".
std::string describe(const adaptation_entry& entry);
/// A row for each adaptation.
std::string history_report(const job_status& job);
/// A line for each thing that has yet to leave a draining node, or cannot.
std::string drain_report(const node_status& node);
/// The nodes, and every job.
std::string cluster_report(const cluster_status& cluster);

}  // namespace meander
