#pragma once

#include <vector>

#include "actors/control/cluster_state.hpp"
#include "actors/control/outline.hpp"

namespace meander {

/// Works out what the changes amount to, and chooses the nodes for new tasks. Takes their serials from
/// `job`, which it otherwise leaves as it is. Fails with the reason for a refusal.
result<adaptation> plan_adaptation(job_record& job, std::vector<change> changes, cluster_state cluster,
                                   const outliner& outline);

}  // namespace meander
