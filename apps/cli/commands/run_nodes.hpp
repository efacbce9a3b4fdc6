#pragma once

// `meander run --nodes`. Failures are thrown.

#include <memory>
#include <string>

#include "apps/setup/job_flags.hpp"
#include "apps/setup/local_cluster.hpp"
#include "apps/setup/remote_cluster.hpp"

namespace meander {

/// Of the one node of a run without --nodes.
inline constexpr const char* local_node_name = "local";

/// `count` nodes with the names and labels that the job asks for. Refuses a job that could not run on them.
local_cluster_plan plan_nodes(const checked_job& job, const options& count, const std::string& folder);

/// Starts the nodes, which live as long as the client. Its status() restarts those that have died, and
/// fails with `conflict` once there is no hope for `job`.
std::unique_ptr<remote_cluster> start_nodes(const local_cluster_plan& plan, const std::string& job);

/// The node or nodes of the run whose data is in `folder`, with its job at rest.
std::unique_ptr<cluster_client> open_run(const std::string& folder, const std::string& job);

/// Refuses to go on from an earlier run without all of its nodes' state. No nodes means one process.
void check_same_layout(const std::string& folder, const std::vector<planned_node>& nodes, submit_mode mode);
void record_layout(const std::string& folder, const std::vector<planned_node>& nodes);

}  // namespace meander
