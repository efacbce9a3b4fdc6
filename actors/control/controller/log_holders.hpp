#pragma once

// The controller's decisions about who must have an origin's log.

#include "actors/control/cluster_state.hpp"

namespace meander {

/// Whether the job's source may go on without the other copies of its log, which lets one of two nodes flow
/// while the other, and so perhaps the store, is down.
///
/// Nothing is lost by that if the job writes the same bytes whatever its steps are, and if all that has seen
/// those steps is lost together. So it must read repeatable input, have no component that reads the clock,
/// and be on one node. With a node to spare, a lost replica is replaced instead.
bool may_run_alone(const job_record& job, const cluster_state& cluster);

/// Brings `runs_alone` up to date, and stops waiting for holders that have left the cluster. Returns whether
/// anything changed.
bool review_logs(job_record& job, const cluster_state& cluster);

/// For a node that has started again, and whose disk may have gone back: has the origins give it their whole
/// logs anew. Returns whether it keeps any.
bool renew_logs_on(job_record& job, node_id node);

}  // namespace meander
