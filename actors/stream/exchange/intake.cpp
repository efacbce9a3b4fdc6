#include "actors/stream/exchange/intake.hpp"

#include <algorithm>

namespace meander {
namespace {

bool has_voting_copies(const component_plan& component) {
  return std::ranges::count_if(component.tasks, [](const task_plan& task) {
           return !task.standby && task.share.part == 0;
         }) >= 3;
}

}  // namespace

bool takes_slices(const blueprint& design) {
  return design.structure == structure::stateless || design.takes_fragments;
}

std::vector<step_intake> intakes_of(const job_graph& graph, const job_record& plan) {
  const std::size_t count = std::min(graph.components.size(), plan.components.size());
  std::vector<step_intake> intakes(count);
  // Whether a component's output can come in fragments, and whether it can wait for a task that gathers some.
  std::vector<bool> is_cut(count);
  std::vector<bool> is_delayed(count);
  for (std::size_t index = 0; index < count; ++index) {
    const graph_component& component = graph.components[index];
    const blueprint& design = component.blueprint;
    const component_plan& planned = plan.components[index];
    const auto any_input = [&](const auto& holds) {
      return std::ranges::any_of(component.inputs, [&](graph_input in) { return holds(in.component); });
    };
    // Logs, loops and votes all deal in whole steps.
    const bool gathers =
        planned.origin || planned.closes_loop || !takes_slices(design) ||
        any_input([&](std::size_t input) { return has_voting_copies(plan.components[input]); });
    const bool takes_cut = any_input([&](std::size_t input) { return is_cut[input]; });
    const bool takes_delayed = any_input([&](std::size_t input) { return is_delayed[input]; });
    is_cut[index] = !planned.origin && (design.structure == structure::keyed || takes_slices(design));
    is_delayed[index] = takes_delayed || (takes_cut && gathers);
    intakes[index] = {gathers, gathers || (takes_delayed && component.inputs.size() > 1)};
  }
  return intakes;
}

}  // namespace meander
