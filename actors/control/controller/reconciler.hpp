#pragma once

// The controller's decisions about a job, as functions of its record and of what the nodes last reported.
// They remember nothing, so a new controller decides just as the old one would have.

#include <optional>

#include "actors/control/cluster_state.hpp"
#include "actors/control/outline.hpp"
#include "storage/base/failpoint.hpp"

namespace meander {

struct reconciliation {
  bool changed = false;
  /// The most notable thing that was decided, if any was.
  std::optional<failpoint> reached;
  /// A task is out of order, and should be started again after a while.
  bool wants_retry = false;
};

/// Brings an active job's record up to date: failures, new log sets, the stable step, the job's end, new
/// places for lost tasks and replicas, and adaptations. With `retry`, tasks that are out of order start
/// again.
reconciliation reconcile(job_record& job, cluster_state& cluster, bool retry, const outliner& outline,
                         std::int64_t wall_ms);

/// Keeps the tasks' latest counts in the record, for when they no longer report.
void note_counts(job_record& job, const cluster_state& cluster);

}  // namespace meander
