#pragma once

// What a change of tasks and a change of workers both refuse. Each throws `job_error`.

#include "actors/control/cluster_state.hpp"

namespace meander {

/// A split must raise the number of tasks, and a merge lower it.
void check_new_total(const std::string& component, const change& wanted, std::size_t now);
void check_task_number(const std::string& component, const change& wanted, std::size_t tasks);
node_id find_node(const cluster_state& cluster, const std::string& name);
/// `target` is 0 if the controller is to choose one.
void check_move(const job_record& job, const component_plan& component, node_id target,
                const cluster_state& cluster);

}  // namespace meander
