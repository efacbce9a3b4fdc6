#include "actors/stream/source/scanned_source.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <meander/error.hpp>

#include "actors/stream/source/time_scan.hpp"
#include "actors/stream/watermark_reach.hpp"
#include "storage/base/checksum.hpp"
#include "storage/base/codec.hpp"

namespace meander {
namespace {

/// Tells a `scanned_position` from the source's own, which is all that a source that does not scan saves.
constexpr std::string_view scan_mark = "\xFE\xFFscan1\xFE";

/// A promise is refined until it rises at least once in this many steps.
constexpr std::uint64_t most_steps_a_promise = 32;

struct scanned_position {
  scan_summary summary;
  std::uint64_t coarse_through = 0;
  std::uint64_t settings = 0;
  stragglers ahead;
  std::string own;
  std::uint64_t basis = 0;

  void serialize(auto& archive) { archive(summary, coarse_through, settings, ahead, own, basis); }
};

scanned_position read_scanned_position(std::string_view position) {
  if (!position.starts_with(scan_mark)) return {.own = std::string(position)};
  auto saved = decode<scanned_position>(position.substr(scan_mark.size()));
  if (!saved) throw fatal_error("its saved position is malformed");
  return std::move(*saved);
}

/// Changes with the source's input. Nothing if that cannot be told, as for a pattern.
std::optional<std::uint64_t> stamp_of_input(const blueprint& source, files& node_files) {
  if (source.reads.empty()) return 0;
  const auto file =
      source.finite && source.reads.size() == 1 ? node_files.inspect(source.reads[0]) : std::nullopt;
  if (!file || !file->regular) return std::nullopt;
  return checksum(encode(std::pair{file->size, file->modified_ns}));
}

}  // namespace

scanned_source::scanned_source(std::unique_ptr<source_operation> source, const task_setup& setup,
                               std::uint64_t last_place)
    : source_(std::move(source)),
      graph_(setup.graph),
      index_(setup.self.task.component),
      context_(setup.context()),
      has_logged_steps_(setup.plan->started()),
      last_place_(last_place) {
  std::vector<std::uint64_t> settings;
  const bool is_finite = graph_->components[index_].blueprint.finite;
  const bool is_file = is_finite || context_.files->peek_standard_input();
  // The mark in its position is what tells a file on standard input from a pipe.
  scans_ = is_file && !is_finite;
  for (std::size_t index = 0; is_file && index < graph_->components.size(); ++index) {
    const auto assigner = static_cast<std::uint16_t>(index);
    if (is_in_branch(*setup.plan, assigner)) continue;
    const std::vector<scan_path> paths = scan_paths(*graph_, assigner);
    for (const scan_path& path : paths) {
      const bool promises = paths.size() > 1 && !is_timed(*graph_, path);
      if (path.front() != index_ || (promises && !may_promise(*graph_, *setup.plan, index_))) continue;
      for (const std::uint16_t each : path) {
        settings.push_back(graph_->components[each].options_fingerprint);
        settings.push_back(setup.plan->components[each].state_since);
      }
      paths_.push_back(path);
      promises_ = promises_ || promises;
      scans_ = scans_ || watermark_matters(*graph_, *setup.plan, assigner);
    }
  }
  options_ = checksum(encode(settings));
  // A new generation may have other input.
  settings_ = checksum(encode(setup.plan->generation), options_);
  // A file may have grown since the source opened it, and a scan of more records does no harm.
  context_.edited = true;
}

void scanned_source::restore(std::string_view position) {
  scanned_position saved = read_scanned_position(position);
  // Standard input is another stream after each start.
  const bool is_same_input = graph_->components[index_].blueprint.finite;
  scans_ = scans_ && (position.starts_with(scan_mark) || !has_logged_steps_ || !is_same_input);
  if (scans_) summary_ = saved.summary;
  if (scans_ && is_same_input) {
    scanned_settings_ = saved.settings;
    basis_ = saved.basis;
    coarse_through_ = saved.coarse_through;
    stragglers_ = std::move(saved.ahead);
  }
  source_->restore(saved.own);
}

void scanned_source::read(std::size_t limit, source_output& out) {
  if (scans_ && scanned_settings_ != settings_) scan();
  while (has_coarse_promise()) refine_promise();
  source_->read(limit, out);
}

std::string scanned_source::position() const {
  if (!scans_) return source_->position();
  return std::string(scan_mark) + encode(scanned_position{summary_, coarse_through_, scanned_settings_,
                                                          stragglers_, source_->position(), basis_});
}

void scanned_source::durable(std::string_view position) {
  source_->durable(read_scanned_position(position).own);
}

void scanned_source::restamp(batch& records, timestamp watermark_before, task_progress& progress) {
  const graph_component& source = graph_->components[index_];
  const bool has_time = source.blueprint.event_time.has_value();
  last_place_ = progress.place;
  if (records.empty() || paths_.empty() || (has_time && stragglers_.empty())) return;

  auto columns = std::make_shared<lineage>(*records.lineage);
  std::vector<timestamp> ceilings(records.size(), end_of_time);
  for (std::size_t row = 0; row < ceilings.size() && !stragglers_.empty(); ++row)
    ceilings[row] = stragglers_.ceiling_from((columns->origins[row] & origins::max_place) + 1);
  if (has_time) {
    const timestamp held = hold_back(*columns, ceilings, source, watermark_before);
    if (progress.watermark != end_of_time) progress.watermark = held;
  } else {
    columns->times.assign(records.size(), no_time);
    for (timestamp& each : ceilings) each = scan_note{each, summary_.dates}.packed();
    columns->watermarks = std::move(ceilings);
  }
  records.lineage = std::move(columns);
  stragglers_.forget_before(progress.place + 1);
  if (promises_ && !stragglers_.empty())
    progress.watermark = std::max(progress.watermark, stragglers_.ceiling_from(progress.place + 1));
}

void scanned_source::scan() {
  scanned_settings_ = settings_;
  // What still holds is kept, since a component with state can be rehearsed only from the first record.
  const auto input = stamp_of_input(graph_->components[index_].blueprint, *context_.files);
  const std::uint64_t basis = input ? checksum(encode(*input), options_) : 0;
  if (std::exchange(basis_, basis) == basis && basis != 0) return;
  stragglers_ = {};
  coarse_through_ = 0;
  std::optional<date_order> agreed;
  for (const auto& path : paths_) {
    const scan_findings found = scan_times(
        *graph_, path, context_,
        {source_->position(), last_place_, promises_, stragglers_, agreed.value_or(date_order::unknown)});
    stragglers_.add_all(found.ahead);
    // It never falls, since records from before this scan may still be on their way.
    if (promises_ || is_timed(*graph_, path))
      summary_.backdating = std::max(summary_.backdating, found.backdating);
    // Rows have room for one order, so fields that differ in theirs get none.
    if (found.dates) agreed = agreed && agreed != found.dates ? date_order::unknown : *found.dates;
  }
  summary_.dates = agreed.value_or(date_order::unknown);
}

/// The list is short, so over a long input a promise would stand still for many records. Standard input
/// cannot be scanned again, since its reader runs ahead of its position.
bool scanned_source::has_coarse_promise() const {
  return scans_ && promises_ && graph_->components[index_].blueprint.finite &&
         last_place_ >= coarse_through_ && !stragglers_.empty() &&
         stragglers_.first_rise() != origins::max_place &&
         stragglers_.first_rise() > last_place_ + most_steps_a_promise * graph_->step_records;
}

void scanned_source::refine_promise() {
  const std::uint64_t end = stragglers_.first_rise();
  stragglers finer;
  for (const auto& path : paths_) {
    if (is_timed(*graph_, path)) continue;
    finer.add_all(
        scan_times(*graph_, path, context_, {source_->position(), last_place_, true, {}, summary_.dates, end})
            .ahead);
  }
  stragglers_.refine(finer);
  if (stragglers_.empty() || stragglers_.first_rise() > std::midpoint(last_place_, end))
    coarse_through_ = end;
}

scan_summary summary_of_scan(const blueprint& source, std::string_view position) {
  scan_summary summary{.is_piped = !source.finite && may_be_scanned(source)};
  if (position.starts_with(scan_mark)) decoder(position.substr(scan_mark.size()))(summary);
  return summary;
}

}  // namespace meander
