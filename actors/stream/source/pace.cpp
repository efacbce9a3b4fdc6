#include "actors/stream/source/pace.hpp"

#include <algorithm>
#include <cmath>

namespace meander {

bool in_lockstep(const job_graph& graph) {
  return std::all_of(graph.components.begin(), graph.components.end(), [](const graph_component& each) {
    return each.blueprint.structure != structure::source || each.blueprint.repeatable;
  });
}

pace::pace(const job_graph& graph, std::uint16_t source) : per_chunk_(graph.step_records) {
  const std::optional<double> rate = graph.components.at(source).rate;
  if (!rate) return;
  double fastest = *rate;
  if (in_lockstep(graph)) {
    for (const graph_component& each : graph.components) fastest = std::max(fastest, each.rate.value_or(0));
  }
  constexpr double longest_span_seconds = 0.005;
  const double fastest_per_chunk = std::clamp(std::floor(fastest * longest_span_seconds), 1.0, per_chunk_);
  per_chunk_ = fastest_per_chunk * (*rate / fastest);
  period_ = std::chrono::round<duration>(std::chrono::duration<double>(fastest_per_chunk / fastest));
}

std::size_t pace::limit(std::uint64_t chunk) const {
  const auto records_before = [&](std::uint64_t index) {
    return std::ceil(static_cast<double>(index) * per_chunk_);
  };
  return static_cast<std::size_t>(records_before(chunk + 1) - records_before(chunk));
}

}  // namespace meander
