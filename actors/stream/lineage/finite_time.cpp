#include "actors/stream/lineage/finite_time.hpp"

#include <algorithm>

#include "actors/stream/lineage/stragglers.hpp"

namespace meander {
namespace {

bool can_be_scanned_through(const graph_component& component) {
  return component.blueprint.for_scan && component.inputs.size() == 1 &&
         component.inputs[0].port == port::main && !component.inputs[0].feedback && component.ordered &&
         !component.logs_results;
}

/// Marks `last` and every component whose records can reach it.
std::vector<bool> leading_to(const job_graph& graph, std::uint16_t last) {
  std::vector<bool> marked(graph.components.size());
  for (std::vector<std::uint16_t> open{last}; !open.empty();) {
    const std::uint16_t at = open.back();
    open.pop_back();
    if (marked[at]) continue;
    marked[at] = true;
    for (const graph_input& input : graph.components[at].inputs) open.push_back(input.component);
  }
  return marked;
}

bool has_finite_input(const job_graph& graph, std::uint16_t component) {
  const std::vector<bool> upstream = leading_to(graph, component);
  for (std::size_t index = 0; index < upstream.size(); ++index) {
    const blueprint& design = graph.components[index].blueprint;
    if (upstream[index] && design.structure == structure::source && !design.finite) return false;
  }
  return true;
}

}  // namespace

std::vector<std::uint16_t> scan_path(const job_graph& graph, std::uint16_t assigner) {
  if (!graph.components[assigner].blueprint.event_time) return {};
  std::vector<std::uint16_t> path{assigner};
  while (can_be_scanned_through(graph.components[path.back()])) {
    path.push_back(graph.components[path.back()].inputs[0].component);
    if (graph.components[path.back()].blueprint.event_time) return {};
  }
  if (!graph.components[path.back()].blueprint.finite) return {};
  std::ranges::reverse(path);
  return path;
}

date_order scanned_date_order(const job_graph& graph, std::uint16_t assigner, const batch& input) {
  if (input.empty() || input.lineage->watermarks.empty() || scan_path(graph, assigner).empty())
    return date_order::unknown;
  return scan_note::unpack(input.lineage->watermarks.front()).dates;
}

std::optional<std::vector<timestamp>> watermark_ceilings(const job_graph& graph, std::uint16_t assigner,
                                                         const lineage& inherited, timestamp watermark) {
  if (!inherited.watermarks.empty() && !scan_path(graph, assigner).empty()) {
    std::vector<timestamp> ceilings = inherited.watermarks;
    for (timestamp& each : ceilings) each = scan_note::unpack(each).ceiling;
    return ceilings;
  }
  // A watermark that has moved without a scan was saved by version 0.1.0, whose steps must repeat.
  if (watermark != no_time || !has_finite_input(graph, assigner)) return std::nullopt;
  return std::vector(inherited.origins.size(), no_time);
}

timestamp hold_back(lineage& columns, std::span<const timestamp> ceilings, const graph_component& assigner,
                    timestamp watermark) {
  const timestamp delay = assigner.blueprint.event_time.value().max_delay.count();
  for (std::size_t row = 0; row < columns.times.size(); ++row) {
    columns.watermarks[row] = watermark;
    watermark = std::max(watermark, std::min(watermark_after(columns.times[row], delay), ceilings[row]));
  }
  return watermark;
}

bool waits_for_feedback(const job_graph& graph, std::uint16_t component) {
  if (std::ranges::none_of(graph.components[component].inputs, &graph_input::feedback)) return false;
  const std::vector<bool> upstream = leading_to(graph, component);
  for (std::size_t index = component; index < upstream.size(); ++index) {
    if (upstream[index] && graph.components[index].blueprint.structure != structure::stateless &&
        leading_to(graph, static_cast<std::uint16_t>(index))[component])
      return false;
  }
  return has_finite_input(graph, component);
}

}  // namespace meander
