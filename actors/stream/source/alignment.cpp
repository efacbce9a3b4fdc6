#include "actors/stream/source/alignment.hpp"

#include <algorithm>
#include <vector>

#include "actors/stream/source/pace.hpp"

namespace meander {
namespace {

/// Whether the source's own event time reaches a component that aligns its inputs.
bool leads_into_join(const job_graph& graph, std::uint16_t source) {
  std::vector<bool> carries(graph.components.size());
  carries[source] = graph.components[source].blueprint.event_time.has_value();
  for (std::size_t index = source + 1U; index < carries.size(); ++index) {
    const graph_component& component = graph.components[index];
    if (std::ranges::none_of(component.inputs, [&](graph_input in) { return carries[in.component]; }))
      continue;
    if (component.blueprint.aligns_inputs) return true;
    carries[index] = !component.blueprint.event_time;
  }
  return false;
}

}  // namespace

alignment::alignment(const job_graph& graph, std::uint16_t source)
    : takes_part_(leads_into_join(graph, source)),
      lead_records_(in_lockstep(graph) ? 0 : live_lead_records) {}

source_alignment alignment::stance_after(const source_progress& sealed) {
  if (!takes_part_ || sealed.finished()) return {};
  const milestone now{sealed.stream.counts.in, sealed.stream.watermark};
  if (now.watermark > (recent_.empty() ? needs_ : recent_.back().watermark)) recent_.push_back(now);
  for (; !recent_.empty() && recent_.front().records + lead_records_ <= now.records; recent_.pop_front()) {
    needs_ = recent_.front().watermark;
  }
  return {.watermark = sealed.idle ? end_of_time : now.watermark, .needs = needs_};
}

}  // namespace meander
