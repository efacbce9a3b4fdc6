#pragma once

#include <exception>
#include <memory>
#include <stop_token>

#include "actors/runtime/actor.hpp"
#include "actors/stream/job/job_record.hpp"
#include "actors/stream/node_services.hpp"

namespace meander {

/// What a task, a temporary copy of it, a worker or a source's reader is started with.
struct task_setup {
  const node_services& node;
  /// Of the plan's description, and of the one that an adaptation amends it to, if any.
  std::shared_ptr<const job_graph> graph;
  std::shared_ptr<const job_graph> amended;
  /// The task starts from this plan's stable step.
  std::shared_ptr<const job_record> plan;
  address self;
  /// Requested before the actor is retired, so that it need not work through its mail first.
  std::stop_token stop;

  const graph_component& component() const { return graph->components[self.task.component]; }
  const component_plan& planned() const { return plan->components[self.task.component]; }
  const task_plan& task() const { return plan->task(self.task); }
  task_context context() const;
  runs_on threads() const {
    return component().blueprint.may_block ? runs_on::elastic_pool : runs_on::stage_pool;
  }
  /// The agent for a task or worker, and the task for its helpers.
  supervision supervised_by() const;
  /// Turns the exception being handled into a failure that names the component.
  failure current_failure() const;
};

}  // namespace meander
