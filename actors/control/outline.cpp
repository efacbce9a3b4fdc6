#include "actors/control/outline.hpp"

#include <algorithm>

#include "actors/engine/plan/stages.hpp"

namespace meander {
namespace {

void outline_tasks(const graph_component& design, bool alone, component_plan& component) {
  component.operations = design.operations;
  component.operation = design.operation;
  component.is_module = design.blueprint.module != nullptr;
  for (graph_operation& each : component.operations) {
    if (alone) each = {each.name, each.data_parallel, each.tasks};
  }
  const std::uint16_t parts = design.operations.empty() ? design.tasks : 1;
  for (std::uint16_t part = 0; part < parts; ++part) component.tasks.push_back({.share = {part, parts}});
  if (component.needs_workers(design.tasks)) component.workers.assign(design.tasks, {{}, design.operation});
}

}  // namespace

std::vector<component_plan> outline_components(const job_graph& graph, const std::string& submitter,
                                               bool alone) {
  std::vector<component_plan> components;
  for (const graph_component& each : graph.components) {
    const blueprint& design = each.blueprint;
    component_plan component{{.name = each.name,
                              .type = each.type,
                              .structure = design.structure,
                              .sink = design.output == nullptr,
                              .origin = design.structure == structure::source || each.logs_results,
                              .closes_loop = std::ranges::any_of(each.inputs, &graph_input::feedback),
                              .pinned = design.pinned,
                              .record_type = design.output != nullptr ? design.output->name : "",
                              .state_layout = design.state_layout,
                              .reads = design.reads,
                              .writes = design.writes}};
    for (const graph_input& input : each.inputs)
      component.inputs.push_back(graph.components[input.component].name);
    // A source that is opened anew would lose what it had read of standard input.
    component.takes_settings = design.structure == structure::keyed
                                   ? design.inherits_state
                                   : std::ranges::count(design.reads, "-") == 0;
    if (!alone) {
      component.homes = each.nodes;
      component.required_labels = each.required_labels;
    }
    if (component.pinned && component.homes.empty()) {
      component.home_by_default = true;
      component.homes.assign(each.tasks, submitter);
    }
    outline_tasks(each, alone, component);
    components.push_back(std::move(component));
  }
  return components;
}

job_record outline_job(const job_description& description, const job_graph& graph,
                       const std::string& submitter, bool alone) {
  job_record job{.name = graph.name,
                 .description = description,
                 .fingerprint = description.fingerprint(),
                 .exact_numbers = true};
  job.replicas = alone ? 1 : graph.replicas.value_or(0);
  job.components = outline_components(graph, submitter, alone);
  for (component_plan& component : job.components) {
    component.state_since = job.generation;
    for (task_plan& task : component.tasks) task.serial = ++job.last_serial;
  }
  for (const plan_stage& stage : cut_into_stages(graph)) {
    for (const std::uint16_t number : std::span(stage.components).subspan(1))
      job.fused.insert(graph.components[number].name);
  }
  return job;
}

}  // namespace meander
