#pragma once

#include <optional>
#include <string>
#include <vector>

#include "actors/control/cluster_state.hpp"

namespace meander {

/// Whether the process that was given the task may still be running it.
bool is_in_place(const task_plan& task, const cluster_state& cluster);

/// Whether the task is part of an adaptation that is not committed. Losing it aborts that adaptation, and
/// neither restarts the task nor fails the job.
bool is_on_trial(const job_record& job, const component_plan& component, const task_plan& task);

/// Why the node cannot run the component. Empty if it can.
std::string unfitness(const job_record& job, const component_plan& component, const node_info& node);

/// The node on which a task should start or start again, or (`unavailable`) why there is none.
result<node_id> choose_node(const job_record& job, const task_id& id, const cluster_state& cluster);

/// The node of that name, or why the component must wait for it. Nothing if it should go elsewhere.
std::optional<result<node_id>> try_home(const job_record& job, const component_plan& component,
                                        const std::string& name, const cluster_state& cluster);

/// The best node for a worker, given those of the others. The first goes to the head's, if that is fit.
result<node_id> choose_worker_node(const job_record& job, const component_plan& component,
                                   const cluster_state& cluster, const std::vector<node_id>& siblings);

/// The best node that is not draining, sick or `avoided`, given those of the component's other tasks.
result<node_id> choose_free_node(const job_record& job, const component_plan& component,
                                 const cluster_state& cluster, const std::vector<node_id>& siblings,
                                 const node_set& avoided);

/// Up to `replicas` nodes: `own` unless that is 0, then those of `preferred` that are not down, then others;
/// `shunned`, then draining ones, and last those with a sick disk, only for want of others.
node_set choose_replica_nodes(node_id own, const std::vector<node_id>& preferred, std::size_t replicas,
                              const cluster_state& cluster, node_id shunned = 0);

/// Where a task on `node` should keep its checkpoints: on `replicas` nodes, and on those of its redundant
/// copies, so that any copy that survives has the state. A new task prefers the nodes that hold its state
/// already, which spares copying it. Empty for want of nodes.
node_set replica_nodes_for(const job_record& job, const component_plan& component, const task_plan& task,
                           node_id node, const cluster_state& cluster);

/// Begins a new attempt of the task on `node`. Returns false, changing nothing, for want of replicas.
bool start_task(job_record& job, const component_plan& component, task_plan& task, node_id node,
                cluster_state& cluster);

/// The plug-in of which the node has another build than the job, if any.
std::optional<std::string> conflicting_plugin(const job_record& job, const node_info& node);

}  // namespace meander
