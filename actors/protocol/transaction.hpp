#pragma once

// Adaptation transactions. Like the rest of steering, each decision is a function of the job's record and the
// latest reports, so a new controller finishes or aborts whatever it finds.

#include <optional>
#include <string>

#include "actors/protocol/reshaping.hpp"
#include "storage/base/failpoint.hpp"

namespace meander {

/// Returns the request's AID. Fails if the job is not running or its queue is full.
result<std::uint64_t> queue_adaptation(job_record& job, const adaptation_request& request,
                                       std::int64_t wall_ms);

/// Queues what a component has asked for, or notes in the history why not.
void queue_control_event(job_record& job, const std::string& asker, control_event event,
                         std::int64_t wall_ms);

/// Adds a line to the history for something that the controller has done by itself.
void note_in_history(job_record& job, std::string what, const std::string& why, std::int64_t wall_ms);

/// Drops a queued adaptation, or undoes one that is not committed.
result<> abort_adaptation(job_record& job, std::uint64_t aid, const std::string& why, std::int64_t wall_ms);

/// Ends whatever is under way or queued, because the job does. A failed job may be run again from its logs,
/// so it keeps a committed adaptation.
void close_adaptations(job_record& job, std::int64_t wall_ms);

/// Takes the adaptation under way as far as it can go, or begins the next. Returns the point that it has
/// reached, if it has changed the record.
std::optional<failpoint> advance_adaptation(job_record& job, cluster_state& cluster, const outliner& outline,
                                            std::int64_t wall_ms);

/// How far the adaptation under way has come.
std::string describe_progress(const job_record& job, const cluster_state& cluster);

}  // namespace meander
