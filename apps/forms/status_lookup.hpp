#pragma once

// Finds the parts of a cluster's status by the names that users give.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "actors/stream/job/status.hpp"
#include "storage/base/result.hpp"

namespace meander {

/// Fails with `missing`, and the nearest name.
result<job_status> find_job(const cluster_status& cluster, const std::string& name);
/// Null if the history does not have it.
const adaptation_entry* find_adaptation(const job_status& job, std::uint64_t aid);
/// Null if the cluster has no such node.
const node_status* find_member(const cluster_status& cluster, const std::string& node);
/// The node of the task that `role` names as COMPONENT/INDEX, if the job has it and it is placed.
std::optional<std::string> node_of_task(const job_status& job, std::string_view role);

}  // namespace meander
