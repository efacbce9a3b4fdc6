#pragma once

#include <string>
#include <vector>

#include "actors/control/cluster_state.hpp"
#include "actors/stream/job/status.hpp"

namespace meander {

/// Queues the migration of the job's tasks off draining nodes, unless it has an adaptation to do already.
/// Returns whether it did.
bool queue_drain(job_record& job, const cluster_state& cluster, std::int64_t wall_ms);

/// Adds what the job still has on a draining node.
void describe_drain(const job_record& job, node_id node, const cluster_state& cluster, node_status& status);

}  // namespace meander
