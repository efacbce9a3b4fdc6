#include "actors/stream/source/rehearsal.hpp"

#include <algorithm>
#include <utility>

#include <meander/detail/columns.hpp>
#include <meander/error.hpp>

#include "actors/engine/vector/batch.hpp"

namespace meander {
namespace {

bool has_fields(const table& rows, const std::vector<std::string>& wanted) {
  return std::ranges::all_of(rows.shapes(), [&](const shape_ptr& fields) {
    return std::ranges::all_of(wanted, [&](const std::string& path) {
      return std::ranges::any_of(*fields, [&](const std::string& field) { return is_wanted(field, {path}); });
    });
  });
}

/// A component that fails here will fail in the job too, and under its own name.
bool succeeds(const auto& attempt) {
  try {
    return attempt();
  } catch (const unavailable&) {
    throw;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

rehearsal::rehearsal(const job_graph& graph, std::span<const std::uint16_t> path,
                     std::span<const scan_stage> stand_ins, date_order dates)
    : graph_(graph), source_(path.front()), dates_(dates) {
  const std::size_t first_stand_in = path.size() - stand_ins.size();
  stages_.push_back({graph.components[source_]});
  for (std::size_t index = 1; index < path.size(); ++index) {
    const graph_component& component = graph.components[path[index]];
    const scan_stage* stand_in = index < first_stand_in ? nullptr : &stand_ins[index - first_stand_in];
    // Of a stream that is joined with itself the last, whose stand-in covers both.
    const auto input = std::find_if(component.inputs.rbegin(), component.inputs.rend(),
                                    [&](graph_input in) { return in.component == path[index - 1]; });
    stages_.push_back({component, stand_in, static_cast<std::uint16_t>(component.inputs.rend() - input - 1)});
    if (stand_in != nullptr) delay_ += stand_in->delay;
  }
}

bool rehearsal::start(const task_context& context, bool is_at_first_record) {
  return succeeds([&] {
    return std::all_of(stages_.begin() + 1, stages_.end(), [&](stage& each) {
      const blueprint& design = each.component.blueprint;
      const bool remembers = design.structure == structure::keyed ||
                             (design.structure == structure::sequential && !design.for_scan);
      if (each.stand_in != nullptr ? each.stand_in->is_unknowable : remembers && !is_at_first_record)
        return false;
      each.context = context;
      each.context.component = each.component.name;
      each.context.groups = {};
      const auto& make = each.stand_in != nullptr ? each.stand_in->make : design.make;
      if (make) (each.code = make(each.context))->start();
      return true;
    });
  });
}

bool rehearsal::may_block() const {
  return std::any_of(stages_.begin() + 1, stages_.end(), [](const stage& each) {
    return each.stand_in == nullptr && each.component.blueprint.may_block;
  });
}

bool rehearsal::add_times(source_output& read, time_reader* time, const stragglers& known) {
  const timestamp ceiling = read.places.empty() ? no_time : known.ceiling_from(read.places.back() + 1);
  if (!succeeds([&] { return pass_all(read, ceiling); })) return false;
  if (time == nullptr) return true;
  const std::vector<timestamp> old_times = std::exchange(read.times, {});
  if (!read.rows) return true;
  const auto rows = read.rows->to_table();
  read.times.reserve(rows->size());
  for (std::size_t row = 0; row < rows->size(); ++row) {
    try {
      read.times.push_back(time->read(*rows, row));
      read.places[read.times.size() - 1] = read.places[row];
      if (!old_times.empty()) note_backdating(old_times[row], read.times.back());
    } catch (const record_error&) {
      continue;
    }
  }
  return true;
}

bool rehearsal::pass_all(source_output& read, timestamp ceiling) {
  timestamp watermark = no_time;
  for (stage& each : stages_) {
    const bool lacks_fields = each.stand_in != nullptr && each.stand_in->adds_fields && read.rows &&
                              !has_fields(*read.rows->to_table(), each.stand_in->needs);
    if (lacks_fields || (each.code && !pass(each, read, read.finished ? end_of_time : watermark)))
      return false;
    if (!each.component.blueprint.event_time || &each == &stages_.back()) continue;
    if (!follow(each, read.times, ceiling)) return false;
    watermark = each.watermark;
  }
  return true;
}

bool rehearsal::pass(stage& through, source_output& read, timestamp watermark) {
  const graph_component& component = through.component;
  if (read.places.empty()) read.rows = nullptr;
  if (read.rows && input_type(graph_, component) == &table::table_type())
    read.rows = detail::columns_or_table(*read.rows);
  const std::vector<timestamp> row_watermarks(read.times.size(), no_time);
  const std::vector<std::uint16_t> inputs(component.inputs.size() > 1 ? read.places.size() : 0,
                                          through.input);
  std::vector<std::uint64_t> origins = read.places;
  for (std::uint64_t& each : origins) each = origins::of_record(source_, each);
  const step_input in{std::move(read.rows),
                      read.times,
                      row_watermarks,
                      inputs,
                      origins,
                      std::exchange(through.input_watermark, watermark),
                      watermark,
                      0,
                      dates_};
  step_output out;
  through.code->process(in, out);
  // What a plug-in makes of its timers may depend on the clock, or on where steps begin.
  const bool has_fired = !out.timers.empty() && watermark != end_of_time && component.type != "aggregate";
  if (has_fired || through.code->next_clock_timer() != end_of_time) return false;

  read.rows = std::move(out.rows);
  if (!read.rows || read.rows->size() == 0 || !out.causes.empty()) trace_causes(out, read);
  if (through.stand_in != nullptr || !component.blueprint.event_time) return true;
  if (out.times.size() != read.places.size()) return false;
  for (std::size_t row = 0; row < read.times.size() && &through == &stages_.back(); ++row)
    note_backdating(read.times[row], out.times[row]);
  read.times = std::move(out.times);
  return true;
}

/// Gives each row the place and time of its cause. Untimed records fire timers only at the end.
void rehearsal::trace_causes(const step_output& out, source_output& read) const {
  const std::size_t size = read.places.size();
  std::vector<std::uint64_t> places(out.causes.size());
  std::ranges::transform(out.causes, places.begin(),
                         [&](cause of) { return of < size ? read.places[of] : origins::max_place; });
  std::vector<timestamp> times(newest_ != no_time ? out.causes.size() : 0);
  for (std::size_t row = 0; row < times.size(); ++row) {
    const cause of = out.causes[row];
    times[row] = of < size ? read.times.at(of) : out.timers.at(of - size).time;
    if (times[row] == end_of_time) times[row] = newest_;
  }
  read.places = std::move(places);
  read.times = std::move(times);
}

/// False if a record is late, as in the job it will not be.
bool rehearsal::follow(stage& assigner, std::span<const timestamp> times, timestamp ceiling) {
  if (times.empty()) return true;
  const auto [earliest, latest] = std::ranges::minmax(times);
  if (earliest < assigner.watermark) return false;
  const timestamp delay = assigner.component.blueprint.event_time.value().max_delay.count();
  assigner.watermark = std::max(assigner.watermark, std::min(watermark_after(latest, delay), ceiling));
  newest_ = std::max(newest_, latest);
  return true;
}

void rehearsal::note_backdating(timestamp old_time, timestamp new_time) {
  timestamp difference = 0;
  if (__builtin_sub_overflow(old_time, new_time, &difference) ||
      __builtin_add_overflow(difference, delay_, &difference))
    difference = end_of_time;
  backdating_ = std::max(backdating_, difference);
}

}  // namespace meander
