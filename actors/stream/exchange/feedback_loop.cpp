#include "actors/stream/exchange/feedback_loop.hpp"

#include <algorithm>
#include <array>

#include "actors/stream/lineage/lineage_paths.hpp"

namespace meander {

void feedback_loop::release_into(inbox::step& next, timestamp previous_watermark) {
  const bool input_has_ended = next.time.watermark == end_of_time && previous_watermark != end_of_time;
  withholds_end_ = input_has_ended && (next.header.blank || next.time.busy || pending_ || stirring_);
  if (withholds_end_) next.time.watermark = previous_watermark;
  if (next.header.blank) return;

  next.time.busy = next.time.busy || pending_;
  for (const input_part& part : std::exchange(held_, {}))
    next.parts.push_back({part.input, come_round(part.records, component_)});
  std::ranges::stable_sort(next.parts, {}, &input_part::input);
  pending_ = stirring_ = false;
}

void feedback_loop::hold(inbox::step feedback) {
  pending_ = pending_ || feedback.time.emitted;
  stirring_ = stirring_ || feedback.time.busy;
  for (input_part& part : feedback.parts) add(std::move(part));
}

feedback_loop::saved feedback_loop::save() const {
  saved state{.pending = pending_, .stirring = stirring_, .withholds_end = withholds_end_};
  for (const input_part& part : held_) state.held.emplace_back(part.input, encode_batch(part.records));
  return state;
}

result<> feedback_loop::restore(const saved& from, const job_graph& graph, share own) {
  pending_ = from.pending;
  stirring_ = from.stirring;
  withholds_end_ = from.withholds_end;
  const graph_component& consumer = graph.components[component_];
  for (const auto& [input, bytes] : from.held) {
    if (input >= consumer.inputs.size() || !consumer.inputs[input].feedback) {
      return failure{failure::kind::invalid,
                     "its checkpoint holds feedback for an input that it no longer has"};
    }
    const auto whole =
        decode_batch(bytes, graph.components[consumer.inputs[input].component].blueprint.output);
    if (!whole) return whole.error();
    add({input, partition(*whole, consumer.blueprint, own.parts, input)[own.part]});
  }
  return {};
}

void feedback_loop::add(input_part part) {
  if (part.records.empty()) return;
  const auto place = std::ranges::lower_bound(held_, part.input, {}, &input_part::input);
  if (place == held_.end() || place->input != part.input) {
    held_.insert(place, std::move(part));
  } else {
    place->records = merge(std::array{place->records, part.records});
  }
}

}  // namespace meander
