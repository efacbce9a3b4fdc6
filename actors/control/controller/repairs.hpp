#pragma once

// The controller's decisions about the copies of a job's saved state.

#include <utility>
#include <vector>

#include "actors/control/cluster_state.hpp"
#include "actors/stream/checkpoint/checkpoint_messages.hpp"

namespace meander {

/// The nodes that should fetch a part of the stable checkpoint, because it has too few live copies.
std::vector<std::pair<node_id, msg::hold>> plan_repairs(const job_record& job, const cluster_state& cluster);

/// Notes a rebuilt copy. Returns false if that checkpoint is no longer the stable one.
bool note_repair(job_record& job, const segment_id& manifest, node_id holder, const cluster_state& cluster);

/// Whether some of the job's state is on this node and no other.
bool depends_on(const job_record& job, node_id node);

}  // namespace meander
