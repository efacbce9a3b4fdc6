#include "actors/stream/lineage/finite_time.hpp"

#include <algorithm>

#include <meander/finite.hpp>

#include "actors/stream/lineage/stragglers.hpp"

namespace meander {
namespace {

/// Streams that part and meet again double the paths each time, and each path costs a scan.
constexpr std::size_t most_scan_paths = 64;

/// Adds every way from a source to `path`. Returns false if one of them may go differently each time.
bool add_paths(const job_graph& graph, const scan_path& path, std::vector<scan_path>& found) {
  const graph_component& first = graph.components[path.front()];
  if (first.inputs.empty()) {
    found.push_back(path);
    return may_be_scanned(first.blueprint) && found.size() <= most_scan_paths;
  }
  return first.ordered && !first.logs_results && std::ranges::all_of(first.inputs, [&](graph_input in) {
           scan_path longer = path;
           longer.insert(longer.begin(), in.component);
           return in.port == port::main && !in.feedback && add_paths(graph, longer, found);
         });
}

/// An aggregate's `for_scan` only serves backdating_of_window().
bool has_stand_in(const graph_component& component) {
  return component.blueprint.for_scan && component.type != "aggregate";
}

/// Whether the source can run the first `count` components of the path, and get what the job will.
bool can_run(const job_graph& graph, std::span<const std::uint16_t> path, std::size_t count) {
  const graph_component& source = graph.components[path.front()];
  bool has_met_others = false;
  for (const std::uint16_t index : path.first(count).subspan(1)) {
    const graph_component& each = graph.components[index];
    has_met_others = has_met_others || each.inputs.size() > 1;
    const bool remembers = each.blueprint.structure != structure::stateless && !has_stand_in(each);
    const bool is_here = (!each.blueprint.pinned && each.required_labels.empty()) ||
                         (source.blueprint.pinned && each.nodes == source.nodes &&
                          each.required_labels.empty() && source.required_labels.empty());
    if ((remembers && has_met_others) || each.blueprint.aligns_inputs || !is_here) return false;
  }
  return true;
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

}  // namespace

bool may_be_scanned(const blueprint& source) {
  return source.finite || (source.make_skimmer && source.reads == std::vector<std::string>{"-"});
}

bool has_finite_input(const job_graph& graph, std::uint16_t component, const scan_summary& scans) {
  const std::vector<bool> upstream = leading_to(graph, component);
  bool reads_standard_input = false;
  bool may_be_piped = scans.is_piped;
  for (std::size_t index = 0; index < upstream.size(); ++index) {
    const graph_component& each = graph.components[index];
    if (!upstream[index]) continue;
    // Logged results keep no summary.
    may_be_piped = may_be_piped || each.logs_results;
    if (each.blueprint.structure != structure::source || each.blueprint.finite) continue;
    if (!may_be_scanned(each.blueprint)) return false;
    reads_standard_input = true;
  }
  return !reads_standard_input || !may_be_piped;
}

bool is_in_cycle(const job_graph& graph, std::uint16_t component) {
  return std::ranges::any_of(graph.components[component].inputs, [&](graph_input in) -> bool {
    return leading_to(graph, in.component)[component];
  });
}

std::uint64_t fingerprint_up_to(const job_graph& graph, std::uint16_t component) {
  const std::vector<bool> upstream = leading_to(graph, component);
  std::uint64_t sum = 0;
  for (std::size_t index = 0; index < upstream.size(); ++index)
    sum += upstream[index] ? graph.components[index].options_fingerprint : 0;
  return sum;
}

std::vector<scan_path> scan_paths(const job_graph& graph, std::uint16_t assigner) {
  std::vector<scan_path> paths;
  if (!graph.components[assigner].blueprint.event_time || !add_paths(graph, {assigner}, paths)) return {};
  const bool can_scan = std::ranges::all_of(paths, [&](const scan_path& path) {
    return can_run(graph, path, first_stand_in(graph, path, false)) || backdating_of_window(graph, path);
  });
  return can_scan ? paths : std::vector<scan_path>{};
}

bool is_timed(const job_graph& graph, std::span<const std::uint16_t> path) {
  return std::ranges::any_of(path.first(path.size() - 1), [&](std::uint16_t index) {
    return graph.components[index].blueprint.event_time.has_value();
  });
}

std::size_t first_stand_in(const job_graph& graph, std::span<const std::uint16_t> path, bool runs_lookups) {
  std::size_t first = path.size();
  for (; first > 1; --first) {
    const graph_component& each = graph.components[path[first - 1]];
    if (!has_stand_in(each) || (each.blueprint.event_time && first < path.size())) break;
  }
  const auto joins = [&](std::uint16_t index) { return graph.components[index].blueprint.aligns_inputs; };
  const auto join = std::ranges::find_if(path, joins);
  const auto all_but_last = std::max(first, std::min<std::size_t>(join - path.begin(), path.size() - 1));
  return runs_lookups && can_run(graph, path, all_but_last) ? all_but_last : first;
}

std::optional<timestamp> backdating_of_window(const job_graph& graph, std::span<const std::uint16_t> path) {
  std::vector<std::string> wanted;
  for (std::size_t index = path.size() - 1; index > 0; --index) {
    const graph_component& each = graph.components[path[index]];
    if (!each.blueprint.for_scan || (each.blueprint.event_time && index + 1 < path.size())) break;
    scan_stage stage = each.blueprint.for_scan(wanted);
    if (stage.filters) continue;
    if (stage.make || stage.is_unknowable) break;
    if (!has_stand_in(each)) return stage.delay;
    wanted = std::move(stage.needs);
  }
  return std::nullopt;
}

date_order scanned_date_order(const job_graph& graph, std::uint16_t assigner, const batch& input,
                              const scan_summary& scans) {
  const std::vector<scan_path> paths = scan_paths(graph, assigner);
  if (paths.size() == 1) return scans.dates;
  if (paths.empty() || input.empty() || input.lineage->watermarks.empty() ||
      std::ranges::any_of(paths, [&](const scan_path& path) { return is_timed(graph, path); }))
    return date_order::unknown;
  return scan_note::unpack(input.lineage->watermarks.front()).dates;
}

std::optional<std::vector<timestamp>> watermark_ceilings(const job_graph& graph, std::uint16_t assigner,
                                                         const lineage& inherited, timestamp promise,
                                                         const scan_summary& scans, timestamp watermark) {
  if (scans.is_piped) return std::nullopt;
  const std::vector<scan_path> paths = scan_paths(graph, assigner);
  const bool has_notes = paths.size() == 1 && !is_timed(graph, paths.front());
  if (has_notes && !inherited.watermarks.empty()) {
    std::vector<timestamp> ceilings = inherited.watermarks;
    for (timestamp& each : ceilings) each = scan_note::unpack(each).ceiling;
    return ceilings;
  }
  // What timers put out has no note.
  if (has_notes && scans.has_scan) return std::vector(inherited.origins.size(), no_time);
  if (!has_notes && !paths.empty() && scans.backdating >= 0) {
    const bool is_known = scans.backdating != end_of_time;
    return std::vector(inherited.origins.size(),
                       is_known ? watermark_after(promise, scans.backdating) : no_time);
  }
  // A watermark that has moved without a scan was saved by version 0.1.0, whose steps must repeat.
  if (watermark != no_time || !has_finite_input(graph, assigner, scans)) return std::nullopt;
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

bool waits_for_feedback(const job_graph& graph, std::uint16_t component, const scan_summary& scans) {
  if (std::ranges::none_of(graph.components[component].inputs, &graph_input::feedback)) return false;
  const std::vector<bool> upstream = leading_to(graph, component);
  for (std::size_t index = component; index < upstream.size(); ++index) {
    if (upstream[index] && graph.components[index].blueprint.structure != structure::stateless &&
        leading_to(graph, static_cast<std::uint16_t>(index))[component])
      return false;
  }
  return has_finite_input(graph, component, scans);
}

}  // namespace meander
