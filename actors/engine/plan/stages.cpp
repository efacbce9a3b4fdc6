#include "actors/engine/plan/stages.hpp"

#include <algorithm>

namespace meander {
namespace {

component_layout declared_layout(const graph_component& component) {
  std::string place = component.nodes.empty() ? "" : "node " + component.nodes.front();
  if (place.empty() && component.blueprint.pinned) place = "the submitter's node";
  for (const auto& [label, wanted] : component.required_labels)
    place.append(", ").append(label).append("=").append(wanted);
  return {component.tasks == 1 && !component.blueprint.module, std::move(place)};
}

}  // namespace

std::vector<plan_stage> cut_into_stages(const job_graph& graph, std::span<const component_layout> layout) {
  std::vector<plan_stage> stages;
  std::vector<std::size_t> stage_of;
  // Nothing if the component joins the stage of its inputs.
  const auto cause_of_cut = [&](std::size_t number,
                                std::span<const std::uint16_t> inputs) -> std::string_view {
    const blueprint& design = graph.components[number].blueprint;
    if (inputs.empty()) return "source";
    if (design.structure == structure::keyed) return "new key";
    const auto is_with_first = [&](std::uint16_t input) {
      return input < number && stage_of[input] == stage_of[inputs.front()];
    };
    if (!std::ranges::all_of(inputs, is_with_first)) return "streams meet";
    const std::uint16_t first = stages[stage_of[inputs.front()]].components.front();
    if (!layout[number].is_single || !layout[first].is_single) return "task count";
    if (design.may_block) return "may block";
    if (graph.components[first].blueprint.may_block) return "input may block";
    return layout[number].place.empty() || layout[number].place == layout[first].place ? "" : "another node";
  };
  for (std::size_t number = 0; number < graph.components.size(); ++number) {
    std::vector<std::uint16_t> inputs;
    for (const graph_input& input : graph.components[number].inputs) {
      if (!input.feedback) inputs.push_back(input.component);
    }
    const std::string_view cause = cause_of_cut(number, inputs);
    stage_of.push_back(cause.empty() ? stage_of[inputs.front()] : stages.size());
    if (!cause.empty()) stages.push_back({.cause = cause});
    stages[stage_of.back()].components.push_back(static_cast<std::uint16_t>(number));
  }
  return stages;
}

std::vector<plan_stage> cut_into_stages(const job_graph& graph) {
  std::vector<component_layout> layout(graph.components.size());
  std::ranges::transform(graph.components, layout.begin(), declared_layout);
  return cut_into_stages(graph, layout);
}

}  // namespace meander
