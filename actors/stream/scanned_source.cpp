#include "actors/stream/scanned_source.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include <meander/error.hpp>
#include <meander/finite.hpp>

#include "actors/data/finite_time.hpp"
#include "storage/base/checksum.hpp"
#include "storage/base/codec.hpp"

namespace meander {
namespace {

/// Tells a `scanned_position` from the source's own, which is all that a source that does not scan saves.
constexpr std::string_view scan_mark = "\xFE\xFFscan1\xFE";

struct scanned_position {
  std::uint64_t settings = 0;
  stragglers ahead;
  std::string own;

  void serialize(auto& archive) { archive(settings, ahead, own); }
};

scanned_position read_scanned_position(std::string_view position) {
  if (!position.starts_with(scan_mark)) return {.own = std::string(position)};
  auto saved = decode<scanned_position>(position.substr(scan_mark.size()));
  if (!saved) throw fatal_error("its saved position is malformed");
  return std::move(*saved);
}

/// Numbers the rows as stamping would. Returns the last place of the read.
std::uint64_t fill_in_places(source_output& read, std::uint64_t last_place) {
  if (read.places.empty() && read.rows) {
    read.places.resize(read.rows->size());
    std::iota(read.places.begin(), read.places.end(), last_place + 1);
  }
  if (!read.places.empty()) last_place = read.places.back();
  for (const auto& rejected : read.rejected)
    last_place = rejected.place != 0 ? std::max(last_place, rejected.place) : last_place + 1;
  return last_place;
}

/// Branches come and go at no agreed step, so a replay could not tell when to scan for them.
bool is_in_branch(const job_record& plan, std::size_t component) {
  return component >= plan.components.size() || plan.components[component].branch != 0;
}

/// Whether the times of `assigner` reach any component that may go by the watermark.
bool watermark_matters(const task_setup& setup, std::uint16_t assigner) {
  constexpr std::array<std::string_view, 5> timeless{"map", "filter", "lookup", "file_sink", "discard"};
  const std::vector<graph_component>& components = setup.graph->components;
  std::vector<bool> reached(components.size());
  reached[assigner] = true;
  for (std::size_t index = assigner + 1U; index < components.size(); ++index) {
    reached[index] = std::ranges::any_of(
        components[index].inputs, [&](graph_input in) { return in.feedback || reached[in.component]; });
    if (reached[index] && !is_in_branch(*setup.plan, index) &&
        std::ranges::count(timeless, components[index].type) == 0)
      return true;
  }
  return false;
}

/// Works out the times that the last component of a path assigns, and picks out the stragglers.
class straggler_search {
 public:
  using finds = std::vector<std::pair<std::uint64_t, timestamp>>;

  straggler_search(const job_graph& graph, std::span<const std::uint16_t> path, const task_context& context)
      : delay_(graph.components[path.back()].blueprint.event_time.value().max_delay.count()) {
    for (const std::uint16_t component : path.subspan(1)) {
      operations_.push_back(graph.components[component].blueprint.make(context));
      operations_.back()->start();
    }
  }

  void look_through(const source_output& read, finds& found) {
    if (operations_.empty()) return pick_out(read.places, read.times, found);
    step_output out{.rows = read.rows};
    std::vector<std::uint64_t> places = read.places;
    for (const auto& each : operations_) {
      if (!out.rows) return;
      const step_input in{.rows = std::exchange(out, {}).rows, .origins = places};
      each->process(in, out);
      if (out.causes.empty()) continue;
      std::vector<std::uint64_t> passed(out.causes.size());
      std::ranges::transform(out.causes, passed.begin(), [&](cause row) { return places[row]; });
      places = std::move(passed);
    }
    pick_out(places, out.times, found);
  }

 private:
  void pick_out(std::span<const std::uint64_t> places, std::span<const timestamp> times, finds& found) {
    if (times.size() > places.size()) throw fatal_error("it gave more times than records");
    for (std::size_t row = 0; row < times.size(); ++row) {
      if (times[row] < watermark_) found.emplace_back(places[row], times[row]);
      watermark_ = std::max(watermark_, watermark_after(times[row], delay_));
    }
  }

  timestamp delay_;
  timestamp watermark_ = no_time;
  std::vector<std::unique_ptr<operation>> operations_;
};

}  // namespace

scanned_source::scanned_source(std::unique_ptr<source_operation> source, const task_setup& setup,
                               std::uint64_t last_place)
    : source_(std::move(source)),
      graph_(setup.graph),
      index_(setup.self.task.component),
      context_(setup.context()),
      has_logged_steps_(setup.plan->started()),
      last_place_(last_place) {
  // A new generation may have other input.
  std::vector<std::uint64_t> settings{setup.plan->generation};
  for (std::size_t index = 0; index < graph_->components.size(); ++index) {
    const auto assigner = static_cast<std::uint16_t>(index);
    if (is_in_branch(*setup.plan, assigner)) continue;
    std::vector<std::uint16_t> path = scan_path(*graph_, assigner);
    if (path.empty() || path.front() != index_) continue;
    for (const std::uint16_t each : path) settings.push_back(graph_->components[each].options_fingerprint);
    paths_.push_back(std::move(path));
    scans_ = scans_ || watermark_matters(setup, assigner);
  }
  settings_ = checksum(encode(settings));
  // A file may have grown since the source opened it, and a scan of more records does no harm.
  context_.edited = true;
}

void scanned_source::restore(std::string_view position) {
  scanned_position saved = read_scanned_position(position);
  scans_ = scans_ && (position.starts_with(scan_mark) || !has_logged_steps_);
  scanned_settings_ = saved.settings;
  if (scans_) stragglers_ = std::move(saved.ahead);
  source_->restore(saved.own);
}

void scanned_source::read(std::size_t limit, source_output& out) {
  if (scans_ && scanned_settings_ != settings_) {
    stragglers_ = scan();
    scanned_settings_ = settings_;
  }
  source_->read(limit, out);
}

std::string scanned_source::position() const {
  if (!scans_) return source_->position();
  return std::string(scan_mark) +
         encode(scanned_position{scanned_settings_, stragglers_, source_->position()});
}

void scanned_source::durable(std::string_view position) {
  source_->durable(read_scanned_position(position).own);
}

void scanned_source::restamp(batch& records, timestamp watermark_before, task_progress& progress) {
  const graph_component& source = graph_->components[index_];
  const bool has_time = source.blueprint.event_time.has_value();
  if (records.empty() || paths_.empty() || (has_time && stragglers_.empty())) return;

  auto columns = std::make_shared<lineage>(*records.lineage);
  std::vector<timestamp> ceilings(records.size());
  std::ranges::transform(columns->origins, ceilings.begin(), [&](std::uint64_t origin) {
    return stragglers_.ceiling_from((origin & origins::max_place) + 1);
  });
  if (has_time) {
    const timestamp held = hold_back(*columns, ceilings, source, watermark_before);
    if (progress.watermark != end_of_time) progress.watermark = held;
  } else {
    columns->times.assign(records.size(), no_time);
    columns->watermarks = std::move(ceilings);
  }
  records.lineage = std::move(columns);
  stragglers_.forget_before(progress.place + 1);
}

/// Bad records are passed over: they follow `on_error` when the source itself gets to them.
stragglers scanned_source::scan() const {
  constexpr std::size_t records_at_a_time = 2048;
  const blueprint& design = graph_->components[index_].blueprint;
  const auto reading = design.event_time ? make_skimmer(design, context_) : design.make_source(context_);
  reading->restore(source_->position());
  reading->start();
  std::vector<straggler_search> searches;
  searches.reserve(paths_.size());
  for (const auto& path : paths_) searches.emplace_back(*graph_, path, context_);

  stragglers all;
  std::uint64_t last_place = last_place_;
  for (bool finished = false; !finished;) {
    if (context_.stop.stop_requested()) throw unavailable("the task is ending");
    source_output read;
    reading->read(records_at_a_time, read);
    finished = read.finished;
    last_place = fill_in_places(read, last_place);
    straggler_search::finds found;
    for (straggler_search& search : searches) search.look_through(read, found);
    if (searches.size() > 1) std::ranges::sort(found);
    for (const auto& [place, time] : found) all.add(place, time);
  }
  return all;
}

}  // namespace meander
