#pragma once

// The controller's decisions about the workers of parallel modules.

#include <optional>

#include "actors/control/cluster_state.hpp"

namespace meander {

/// Whether the change is about the component's workers. Moving a whole component moves its head too.
bool changes_workers(const component_plan& component, const change& wanted);

/// Applies a change to the workers that a component is to have. Throws `job_error` to refuse it.
void plan_workers(job_record& job, cluster_state& cluster, const change& wanted, worker_change& goal);

/// The component's workers as they are.
worker_change present_workers(const job_record& job, std::uint16_t component);
bool are_present_workers(const job_record& job, const worker_change& goal);

/// Whether the change can be committed without its head's vote: a rollback, or a switch that can be nothing
/// else, since the old workers are gone.
bool needs_no_vote(const job_record& job, const worker_change& goal, const cluster_state& cluster);

/// Settles the protocol, and puts the new workers into the plan.
void commit_workers(job_record& job, worker_change& goal, const cluster_state& cluster);

/// Replaces the workers that are lost or not yet placed. Returns whether anything changed.
bool place_workers(job_record& job, cluster_state& cluster);

/// Why a component has no worker that could work. Empty if all have one.
std::string lack_of_workers(const job_record& job, const cluster_state& cluster);

/// What the nodes of an operation's workers must be fit for.
component_plan demands_of(const component_plan& component, std::uint16_t operation);

/// What the component's head has last reported of it, if anything.
const task_report* report_of_head(const job_record& job, std::uint16_t component,
                                  const cluster_state& cluster);

/// The counts of each worker, which add up to `total`. What earlier workers did goes to the first.
std::vector<record_counts> counts_by_worker(const component_plan& component, const record_counts& total,
                                            const task_report* head);

}  // namespace meander
