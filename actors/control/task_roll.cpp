#include "actors/control/task_roll.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/error.hpp>

#include "actors/stream/task_setup.hpp"

namespace meander {

task_roll::~task_roll() {
  retire_if([](const task_id&, const running_task&) { return true; });
}

bool task_roll::follow(const std::shared_ptr<const job_record>& plan) {
  std::map<task_id, std::uint32_t> wanted;
  for_each_task(*plan, [&](const task_id& id, const component_plan&, const task_plan& task) {
    if (plan->active() && task.node == node_.post.node() && task.boot == boot_) wanted[id] = task.attempt;
  });
  retire_if([&](const task_id& id, const running_task& task) {
    const auto found = wanted.find(id);
    return id.job == plan->incarnation && (found == wanted.end() || found->second != task.attempt);
  });

  bool started = false;
  for (const auto& [id, attempt] : wanted) {
    if (tasks_.contains(id)) {
      out_.send(address_of(id), msg::plan_changed{plan});
    } else {
      start(plan, id);
      started = true;
    }
  }
  return started;
}

void task_roll::retire_job(std::uint64_t incarnation) {
  retire_if([&](const task_id& id, const running_task&) { return id.job == incarnation; });
}

void task_roll::receive(task_report report) {
  const auto task = tasks_.find(report.id);
  if (task != tasks_.end() && task->second.attempt == report.attempt)
    reports_[task->first] = std::move(report);
}

void task_roll::start(const std::shared_ptr<const job_record>& plan, const task_id& id) {
  running_task& task = tasks_[id];
  task.attempt = plan->task(id).attempt;
  try {
    task.graph = graph_for(*plan);
  } catch (const job_error& cause) {
    reports_[id] = {
        .id = id, .attempt = task.attempt, .failed = failure{failure::kind::invalid, cause.what()}};
    return;
  }
  spawn_task({node_, task.graph, plan, address_of(id), task.stop.get_token()});
}

void task_roll::retire_if(const std::function<bool(const task_id&, const running_task&)>& is_over) {
  for (auto each = tasks_.begin(); each != tasks_.end();) {
    if (!is_over(each->first, each->second)) {
      ++each;
      continue;
    }
    each->second.stop.request_stop();
    node_.post.retire(address_of(each->first));
    reports_.erase(each->first);
    each = tasks_.erase(each);
  }
}

std::shared_ptr<const job_graph> task_roll::graph_for(const job_record& plan) const {
  for (const auto& [id, task] : tasks_) {
    if (id.job == plan.incarnation && id.generation == plan.generation && task.graph) return task.graph;
  }
  auto graph = std::make_shared<const job_graph>(build_graph(plan.description, installed_.types, nullptr));
  const auto agree = [](const graph_component& built, const component_plan& planned) {
    return built.name == planned.name && built.tasks == planned.tasks.size() &&
           built.blueprint.state_layout == planned.state_layout;
  };
  if (!std::equal(graph->components.begin(), graph->components.end(), plan.components.begin(),
                  plan.components.end(), agree)) {
    throw job_error(
        fmt::format("the nodes read job '{}' differently; do they run the same release?", plan.name));
  }
  return graph;
}

}  // namespace meander
