#include "actors/stream/source/step_sizer.hpp"

#include <algorithm>
#include <utility>

#include "actors/stream/exchange/intake.hpp"

namespace meander {
namespace {

constexpr duration longest_step = std::chrono::milliseconds(200);
/// A step larger than the usual doubles while it takes less than the first, and is halved after the second.
constexpr duration short_step = std::chrono::milliseconds(4);
constexpr duration long_step = std::chrono::milliseconds(16);
constexpr std::size_t most_growth = 8;
constexpr std::size_t most_grown_bytes = std::size_t{1} << 20;
/// After a decision, steps of the size before are still on their way. These pass before any is measured.
constexpr std::size_t settling_steps = 8;
constexpr std::size_t sampled_steps = 8;

/// Not a sink, whose commits would take as long for a few records. Not a farm, which cuts steps into chunks
/// by time itself, and needs large steps to keep its workers busy.
bool has_users_operator(const job_graph& graph) {
  return std::ranges::any_of(graph.components, [](const graph_component& each) {
    const bool is_farm = each.blueprint.module || (!each.operations.empty() && each.tasks > 1);
    return !is_farm && each.blueprint.may_block && !each.inputs.empty() && each.blueprint.output != nullptr;
  });
}

}  // namespace

bool has_free_steps(const job_graph& graph) {
  const graph_component& source = graph.components.front();
  return !source.rate && source.blueprint.takes_any_limit &&
         std::ranges::all_of(graph.components, [&](const graph_component& each) {
           const blueprint& design = each.blueprint;
           if (design.structure == structure::source && &each != &source) return false;
           if (std::ranges::any_of(each.inputs, &graph_input::feedback)) return false;
           const bool ignores_cuts = &each == &source || takes_slices(design);
           return !source.blueprint.repeatable || (ignores_cuts && !design.event_time);
         });
}

step_sizer::step_sizer(const job_graph& graph, bool may_grow)
    : usual_(graph.step_records),
      most_(may_grow && graph.components.front().blueprint.repeatable ? most_growth * usual_ : usual_),
      up_to_usual_(has_users_operator(graph) ? batch_sizer::cautious_size : usual_, longest_step),
      limit_(std::min(up_to_usual_.limit(), usual_)) {}

void step_sizer::note_wait(bool is_held, instant now) {
  held_since_ = is_held ? std::optional(held_since_.value_or(now)) : std::nullopt;
}

void step_sizer::note_step(std::size_t records, std::size_t bytes, instant now) {
  const duration held = now - std::exchange(held_since_, std::nullopt).value_or(now);
  if (records == 0) return;
  if (++steps_ <= settling_steps) {
    sample_ = {.begun = now};
    return;
  }
  sample_.records += records;
  sample_.bytes += bytes;
  sample_.held += held;
  sample_.longest_held = std::max(sample_.longest_held, held);
  if (steps_ < settling_steps + sampled_steps) return;
  steps_ = 0;
  resize(now);
}

void step_sizer::resize(instant now) {
  // One stall, as at a failure, says nothing of the steps' size.
  const duration held = (sample_.held - sample_.longest_held) / duration::rep{sampled_steps - 1};
  const duration took = (now - sample_.begun) / duration::rep{sampled_steps};
  const std::size_t records = sample_.records / sampled_steps;
  // Steps that held nothing up speak for the limit, however few records there were to fill them.
  up_to_usual_.note(4 * held <= longest_step ? std::min(limit_, usual_) : records, held);
  if (limit_ < usual_ || up_to_usual_.limit() < usual_) {
    limit_ = std::min(up_to_usual_.limit(), usual_);
  } else if (took > long_step) {
    limit_ = std::max(limit_ / 2, usual_);
  } else if (took < short_step && 2 * records > limit_ &&
             2 * sample_.bytes / sampled_steps <= most_grown_bytes) {
    limit_ = std::min(2 * limit_, most_);
  }
}

}  // namespace meander
