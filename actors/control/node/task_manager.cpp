#include "actors/control/node/task_manager.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/error.hpp>

#include "actors/control/node/spawn_task.hpp"
#include "actors/engine/plan/stages.hpp"

namespace meander {
namespace {

/// Numbers the components as the plan does, where branches come last and removed ones leave gaps.
job_graph numbered_as_in(const job_record& plan, job_graph graph) {
  std::vector<graph_component> components(plan.components.size());
  for (graph_component& each : graph.components) {
    const auto number = plan.number_of(each.name);
    if (!number) continue;
    for (graph_input& input : each.inputs)
      input.component = plan.number_of(graph.components[input.component].name).value();
    components[*number] = each;
  }
  graph.components = std::move(components);
  return graph;
}

bool is_serving(const task_plan& task) {
  return !task.standby;
}

component_layout present_layout(const component_plan& component) {
  if (!component.workers.empty() || std::ranges::count_if(component.tasks, is_serving) != 1) return {false};
  return {true, std::to_string(std::ranges::find_if(component.tasks, is_serving)->node)};
}

}  // namespace

task_manager::~task_manager() {
  retire_if([](const task_id&, const running_task&) { return true; });
}

bool task_manager::follow(const std::shared_ptr<const job_record>& plan) {
  std::map<task_id, std::pair<std::uint32_t, role>> wanted;
  const auto want_as = [&](role kind) {
    return [&, kind](const task_id& id, const component_plan&, const task_plan& task) {
      if (plan->active() && task.node == node_.router.node() && task.boot == boot_)
        wanted[id] = {task.attempt, kind};
    };
  };
  for_each_task(*plan, want_as(role::task));
  for_each_worker(*plan, want_as(role::worker));
  retire_if([&](const task_id& id, const running_task& task) {
    const auto found = wanted.find(id);
    return id.job == plan->incarnation && (found == wanted.end() || found->second.first != task.attempt);
  });

  if (wanted.empty()) {
    graphs_.erase(plan->incarnation);
    return false;
  }

  bool started = false;
  for (const auto& [id, how] : wanted) {
    const auto& [attempt, kind] = how;
    const address where{node_.router.node(), kind, id};
    const auto [task, is_new] = tasks_.try_emplace(id, running_task{attempt, where});
    started = started || is_new;
    try {
      const built_graphs& built = graphs_for(*plan);
      if (is_new) {
        spawn_task({node_, built.graph, built.amended, plan, where, task->second.stop.get_token()});
      } else {
        out_.send<role::task, role::worker>(where, msg::plan_changed{plan, built.graph, built.amended});
      }
    } catch (const job_error& cause) {
      task->second.stop.request_stop();
      reports_[id] = {.id = id, .attempt = attempt, .failed = failure{failure::kind::invalid, cause.what()}};
      started = true;
    }
  }
  if (const auto& graph = graphs_[plan->incarnation].graph;
      graph && graph->components.size() == plan->components.size())
    fuse_stages(*plan, *graph);
  return started;
}

void task_manager::fuse_stages(const job_record& plan, const job_graph& graph) {
  std::vector<component_layout> layout(plan.components.size());
  std::ranges::transform(plan.components, layout.begin(), present_layout);
  for (const plan_stage& stage : cut_into_stages(graph, layout)) {
    std::vector<address> together;
    for (const std::uint16_t number : stage.components) {
      for (const task_plan& task : plan.components[number].tasks) {
        if (task.node != node_.router.node()) continue;
        const address where{task.node, role::task, plan.id_of(number, task)};
        if (layout[number].is_single && is_serving(task)) {
          together.push_back(where);
        } else {
          node_.router.fuse({&where, 1});
        }
      }
    }
    node_.router.fuse(together);
  }
}

void task_manager::retire_job(std::uint64_t incarnation) {
  graphs_.erase(incarnation);
  retire_if([&](const task_id& id, const running_task&) { return id.job == incarnation; });
}

void task_manager::receive(task_report report) {
  const auto task = tasks_.find(report.id);
  if (task != tasks_.end() && task->second.attempt == report.attempt && !task->second.stop.stop_requested())
    reports_[task->first] = std::move(report);
}

void task_manager::note_failure(const task_id& id, const failure& cause) {
  const auto task = tasks_.find(id);
  if (task == tasks_.end()) return;
  task->second.stop.request_stop();
  task_report& report = reports_[id];
  report.id = id;
  report.attempt = task->second.attempt;
  report.failed = cause;
}

void task_manager::retire_if(const std::function<bool(const task_id&, const running_task&)>& is_over) {
  for (auto each = tasks_.begin(); each != tasks_.end();) {
    if (!is_over(each->first, each->second)) {
      ++each;
      continue;
    }
    each->second.stop.request_stop();
    node_.router.retire(each->second.where);
    reports_.erase(each->first);
    each = tasks_.erase(each);
  }
}

const task_manager::built_graphs& task_manager::graphs_for(const job_record& plan) {
  const bool amends = plan.adapting && plan.adapting->amended;
  const std::tuple source(plan.generation, plan.edition, amends ? plan.adapting->aid : 0);
  built_graphs& built = graphs_[plan.incarnation];
  if (built.graph && built.source == source) return built;

  const auto build = [&](const job_description& description) {
    return std::make_shared<const job_graph>(
        numbered_as_in(plan, build_graph(description, installed_.types, nullptr)));
  };
  auto graph = build(plan.description);
  const auto agree = [](const graph_component& made, const component_plan& planned) {
    return made.name == planned.name && made.blueprint.state_layout == planned.state_layout;
  };
  if (!std::ranges::equal(graph->components, plan.components, agree)) {
    throw job_error(
        fmt::format("the nodes read job '{}' differently; do they run the same release?", plan.name));
  }
  return built = {source, std::move(graph), amends ? build(*plan.adapting->amended) : nullptr};
}

}  // namespace meander
