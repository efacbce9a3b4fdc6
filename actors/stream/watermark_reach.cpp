#include "actors/stream/watermark_reach.hpp"

#include <algorithm>
#include <array>

namespace meander {
namespace {

/// Whether the watermark of `maker` reaches a component that `heeds` it. One that assigns times has its own,
/// and is passed only `through_assigners`.
bool is_heeded(const job_graph& graph, const job_record& plan, std::uint16_t maker, bool through_assigners,
               const auto& heeds) {
  const std::vector<graph_component>& components = graph.components;
  std::vector<bool> reached(components.size());
  reached[maker] = true;
  for (std::size_t index = maker + 1U; index < components.size(); ++index) {
    reached[index] = (through_assigners || !components[index].blueprint.event_time) &&
                     std::ranges::any_of(components[index].inputs, [&](graph_input in) {
                       return in.feedback || reached[in.component];
                     });
    if (reached[index] && !is_in_branch(plan, index) && heeds(components[index])) return true;
  }
  return false;
}

bool may_go_by_time(const graph_component& component) {
  constexpr std::array<std::string_view, 5> timeless{"map", "filter", "lookup", "file_sink", "discard"};
  return std::ranges::count(timeless, component.type) == 0;
}

}  // namespace

bool is_in_branch(const job_record& plan, std::size_t component) {
  return component >= plan.components.size() || plan.components[component].branch != 0;
}

bool watermark_matters(const job_graph& graph, const job_record& plan, std::uint16_t maker) {
  return is_heeded(graph, plan, maker, /*through_assigners=*/true, may_go_by_time);
}

/// An aggregate has no timers for such records until they end.
bool may_promise(const job_graph& graph, const job_record& plan, std::uint16_t source) {
  return !is_heeded(graph, plan, source, /*through_assigners=*/false, [](const graph_component& each) {
    return may_go_by_time(each) && each.blueprint.structure != structure::stateless &&
           (each.type != "aggregate" || each.inputs.size() > 1);
  });
}

}  // namespace meander
