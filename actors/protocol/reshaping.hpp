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

/// The changes in words, for the history.
std::string describe_changes(const std::vector<change>& changes);

/// A task's number, or "head".
std::string task_name(std::uint16_t task);

}  // namespace meander
