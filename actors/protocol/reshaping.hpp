#pragma once

#include <functional>
#include <string>

#include "actors/protocol/cluster_state.hpp"

namespace meander {

/// Checks a description and gives its components, with nothing placed.
using outliner = std::function<result<std::vector<component_plan>>(const job_description&)>;

/// Works out what the changes amount to, and chooses the nodes for new tasks. Takes their serials from
/// `job`, which it otherwise leaves as it is. Fails with the reason for a refusal.
result<adaptation> plan_adaptation(job_record& job, std::vector<change> changes, cluster_state cluster,
                                   const outliner& outline);

}  // namespace meander
