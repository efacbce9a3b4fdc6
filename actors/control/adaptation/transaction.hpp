#pragma once

// Adaptation transactions. Like the rest of the reconciler, each decision is a function of the job's record
// and the latest reports, so a new controller finishes or aborts whatever it finds.

#include <optional>
#include <string>

#include "actors/control/cluster_state.hpp"
#include "actors/control/outline.hpp"
#include "storage/base/failpoint.hpp"

namespace meander {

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
