#pragma once

#include <string>

#include "actors/protocol/cluster_view.hpp"

namespace meander {

/// Whether the process that was given the task may still be running it.
bool is_in_place(const task_plan& task, const cluster_view& cluster);

/// The node on which a task should start, or (`unavailable`) why there is none.
result<node_id> choose_node(const job_record& job, const task_id& id, const cluster_view& cluster);

/// `replicas` nodes: `own`, then those of `preferred` that are not down, then others. Fewer if the cluster
/// has no more.
node_set choose_keepers(node_id own, const node_set& preferred, std::size_t replicas,
                        const cluster_view& cluster);

/// The plug-in of which the node has another build than the job, if any.
std::optional<std::string> conflicting_plugin(const job_record& job, const node_card& node);

}  // namespace meander
