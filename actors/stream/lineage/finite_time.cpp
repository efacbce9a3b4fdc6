#include "actors/stream/lineage/finite_time.hpp"

#include <algorithm>

#include "actors/stream/lineage/stragglers.hpp"

namespace meander {
namespace {

/// Streams that part and meet again double the paths each time, and each path costs a scan.
constexpr std::size_t most_scan_paths = 64;

bool can_be_scanned_through(const graph_component& component) {
  const auto is_plain = [](graph_input in) { return in.port == port::main && !in.feedback; };
  return component.blueprint.for_scan && std::ranges::all_of(component.inputs, is_plain) &&
         component.ordered && !component.logs_results;
}

/// Adds every way from a source to `path`. Returns false if one of them cannot be scanned.
bool add_scan_paths(const job_graph& graph, const scan_path& path, std::vector<scan_path>& found) {
  const graph_component& first = graph.components[path.front()];
  if (path.size() > 1 && first.blueprint.event_time) return false;
  if (first.inputs.empty()) {
    found.push_back(path);
    return first.blueprint.finite && found.size() <= most_scan_paths;
  }
  return can_be_scanned_through(first) && std::ranges::all_of(first.inputs, [&](graph_input in) {
           scan_path longer = path;
           longer.insert(longer.begin(), in.component);
           return add_scan_paths(graph, longer, found);
         });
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

std::vector<scan_path> scan_paths(const job_graph& graph, std::uint16_t assigner) {
  std::vector<scan_path> paths;
  if (!graph.components[assigner].blueprint.event_time || !add_scan_paths(graph, {assigner}, paths))
    return {};
  return paths;
}

date_order scanned_date_order(const job_graph& graph, std::uint16_t assigner, const batch& input) {
  if (input.empty() || input.lineage->watermarks.empty() || scan_paths(graph, assigner).empty())
    return date_order::unknown;
  return scan_note::unpack(input.lineage->watermarks.front()).dates;
}

std::optional<std::vector<timestamp>> watermark_ceilings(const job_graph& graph, std::uint16_t assigner,
                                                         const lineage& inherited, timestamp promise,
                                                         timestamp watermark) {
  const std::size_t paths = scan_paths(graph, assigner).size();
  if (paths > 1 && promise != no_time) return std::vector(inherited.origins.size(), promise);
  if (paths == 1 && !inherited.watermarks.empty()) {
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
