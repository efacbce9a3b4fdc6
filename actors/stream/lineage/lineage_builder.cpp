#include "actors/stream/lineage/lineage_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include <meander/error.hpp>
#include <meander/json.hpp>
#include <meander/table.hpp>

#include "actors/stream/lineage/dead_letters.hpp"
#include "actors/stream/lineage/finite_time.hpp"
#include "actors/stream/lineage/lineage_paths.hpp"
#include "storage/base/checksum.hpp"

namespace meander {
namespace {

constexpr std::string_view lateness = "it came too late: the watermark had passed its window";

void require(bool holds, std::string_view rule) {
  if (!holds) throw fatal_error(fmt::format("its output breaks the rule that {}", rule));
}

std::size_t size_of(const records_ptr& rows) {
  return rows ? rows->size() : 0;
}

bool is_identity(std::span<const cause> causes, std::size_t rows) {
  if (causes.size() != rows) return false;
  cause differences = 0;
  for (cause row = 0; row < rows; ++row) differences |= causes[row] ^ row;
  return differences == 0;
}

std::uint64_t digest_of(const records& rows, const lineage& columns, std::size_t first_row,
                        std::size_t end_row) {
  const auto as_table = rows.to_table();
  std::uint64_t sum = 0;
  std::string text;
  for (std::size_t row = first_row; row < end_row; ++row) {
    text = columns.path(row);
    append_json(text, *as_table, row);
    sum += checksum(text, columns.origins[row]);
  }
  return sum;
}

void add_letter(dead_letters& letters, const std::string& component, const std::string& place,
                std::string_view reason, const table& rows, std::size_t row) {
  std::vector<member> members;
  for (std::size_t field = 0; field < rows.fields(row).size(); ++field) {
    members.push_back({rows.fields(row)[field], rows.cells(row)[field]});
  }
  letters.add(component, place, reason, value::object(members));
}

timestamp note_latest_time(const step_input& in, task_progress& progress) {
  constexpr auto origin = static_cast<std::uint64_t>(no_time);
  if (!in.times.empty())
    progress.place =
        std::max(progress.place, static_cast<std::uint64_t>(std::ranges::max(in.times)) - origin);
  return static_cast<timestamp>(progress.place + origin);
}

}  // namespace

port_batches lineage_builder::stamp(source_output read, task_progress& progress, timestamp clock) const {
  const std::size_t rows = size_of(read.rows);
  const std::uint64_t last_place = progress.place;
  lineage columns{std::move(read.places)};
  if (columns.origins.empty()) {
    columns.origins.resize(rows);
    std::iota(columns.origins.begin(), columns.origins.end(), last_place + 1);
  } else {
    require(columns.origins.size() == rows && columns.origins.front() > last_place &&
                std::adjacent_find(columns.origins.begin(), columns.origins.end(), std::greater_equal{}) ==
                    columns.origins.end(),
            "each record has a place after the one before");
  }
  if (rows > 0) progress.place = columns.origins.back();
  for (auto& place : columns.origins) place = origins::of_record(index_, place);

  dead_letters letters;
  lineage letter_columns;
  for (const auto& rejected : read.rejected) {
    const std::uint64_t place = rejected.place != 0 ? rejected.place : progress.place + 1;
    progress.place = std::max(progress.place, place);
    const std::uint64_t origin = origins::of_record(index_, place);
    if (!count_rejection(origin, rejected.reason, progress, rejected.where)) continue;
    letters.add(component_.name, rejected.where.empty() ? describe_origin(graph_, origin) : rejected.where,
                rejected.reason, value::text(rejected.original));
    letter_columns.origins.push_back(origin);
  }
  require(progress.place <= origins::max_place, "places stay below 2^48");
  progress.counts.in += rows + read.rejected.size();

  if (component_.blueprint.event_time) assign_times(std::move(read.times), clock, columns, progress);
  if (read.finished) progress.watermark = end_of_time;

  port_batches outputs{seal(std::move(read.rows), std::make_shared<lineage>(std::move(columns)), progress)};
  if (!letter_columns.origins.empty()) {
    outputs[1] = {std::move(letters).take(), std::make_shared<lineage>(std::move(letter_columns))};
  }
  return outputs;
}

port_batches lineage_builder::stamp(const batch& input, const step_input& in, step_output out,
                                    task_progress& progress) const {
  count_input(input, 0, input.size(), progress);
  return stamp_output(input, in, std::move(out), progress);
}

void lineage_builder::count_input(const batch& input, std::size_t first_row, std::size_t end_row,
                                  task_progress& progress) const {
  progress.counts.in += end_row - first_row;
  if (graph_.audit && !input.empty())
    progress.counts.input_digest += digest_of(*input.rows, *input.lineage, first_row, end_row);
}

port_batches lineage_builder::stamp_output(const batch& input, const step_input& in, step_output out,
                                           task_progress& progress) const {
  const std::size_t rows = size_of(out.rows);
  const bool assigns_time = component_.blueprint.event_time.has_value();
  progress.input_watermark = in.watermark;
  // What it puts out as it finishes has the latest time, which the watermark may have been kept far behind.
  step_input at_end = in;
  if (component_.blueprint.structure == structure::sequential && component_.blueprint.output != nullptr)
    at_end.previous_watermark = std::max(in.previous_watermark, note_latest_time(in, progress));

  port_batches outputs;
  outputs[1] = reject(input, in, out, progress);
  outputs[2] = set_aside_late(input, in, out, progress);
  const bool one_for_one = out.causes.empty() ? rows == input.size() : is_identity(out.causes, input.size());
  if (rows > 0 && one_for_one && rows == input.size() && in.inputs.empty() && !assigns_time) {
    outputs[0] = seal(std::move(out.rows), input.lineage, progress);
  } else if (rows > 0) {
    if (one_for_one && out.causes.empty()) {
      out.causes.resize(rows);
      std::iota(out.causes.begin(), out.causes.end(), 0);
    }
    require(out.causes.size() == rows && std::is_sorted(out.causes.begin(), out.causes.end()) &&
                out.causes.back() < input.size() + out.timers.size(),
            "each record has a cause, and causes never fall");
    lineage columns = descend(out.causes, index_, input.lineage.get(), at_end, out.timers);
    if (assigns_time) {
      const timestamp before = progress.watermark;
      const auto ceilings =
          watermark_ceilings(graph_, index_, columns, in.previous_watermark, scans_, before);
      assign_times(std::move(out.times), in.clock, columns, progress);
      if (ceilings) progress.watermark = hold_back(columns, *ceilings, component_, before);
      progress.lacks_ceiling = ceilings && ceilings->back() == no_time;
    }
    outputs[0] = seal(std::move(out.rows), std::make_shared<lineage>(std::move(columns)), progress);
  }
  if (!assigns_time || in.watermark == end_of_time) progress.watermark = in.watermark;
  return outputs;
}

batch lineage_builder::seal(records_ptr rows, std::shared_ptr<const lineage> columns,
                            task_progress& progress) const {
  if (size_of(rows) == 0) return {};
  const record_type* declared = component_.blueprint.output;
  require(declared != nullptr && declared->name == rows->type().name, "records have the declared type");
  progress.counts.out += rows->size();
  if (graph_.audit) progress.counts.digest += digest_of(*rows, *columns, 0, rows->size());
  return {std::move(rows), std::move(columns)};
}

void lineage_builder::assign_times(std::vector<timestamp> times, timestamp clock, lineage& columns,
                                   task_progress& progress) const {
  require(times.size() == columns.origins.size(), "each record has an event time");
  const timestamp delay = component_.blueprint.event_time->max_delay.count();
  const timestamp latest_credible =
      component_.max_ahead ? clock + component_.max_ahead->count() : end_of_time;
  columns.times = std::move(times);
  columns.watermarks.resize(columns.times.size());
  timestamp watermark = progress.watermark;
  for (std::size_t row = 0; row < columns.times.size(); ++row) {
    columns.watermarks[row] = watermark;
    if (columns.times[row] > latest_credible) continue;
    // Only the end of the input may take the watermark to the end of time.
    const timestamp time = std::clamp(columns.times[row], no_time + delay, end_of_time - 1);
    watermark = std::max(watermark, time - delay);
  }
  progress.watermark = watermark;
}

bool lineage_builder::count_rejection(std::uint64_t origin, const std::string& reason,
                                      task_progress& progress, const std::string& where) const {
  const auto message = [&] {
    return fmt::format("{}: {}", where.empty() ? describe_origin(graph_, origin) : where, reason);
  };
  if (component_.on_error == error_policy::fail) throw fatal_error(message());
  if (progress.counts.rejected++ == 0) progress.counts.first_rejection = message().substr(0, 500);
  return component_.on_error == error_policy::dead_letter || progress.counts.rejected <= most_skipped_letters;
}

batch lineage_builder::reject(const batch& input, const step_input& in, const step_output& out,
                              task_progress& progress) const {
  // Of the first rejections, with none left out between them.
  std::vector<cause> causes;
  cause last = 0;
  for (const auto& rejected : out.rejected) {
    require(rejected.of < input.size() + out.timers.size() && std::exchange(last, rejected.of) <= rejected.of,
            "rejections come by rising cause");
    const bool gets_letter = count_rejection(origin_of(rejected.of, index_, input.lineage.get(), out.timers),
                                             rejected.reason, progress);
    // A timer has no record to keep with the job.
    if (gets_letter && (rejected.of < input.size() || component_.on_error == error_policy::dead_letter))
      causes.push_back(rejected.of);
  }
  if (causes.empty()) return {};

  auto columns = std::make_shared<lineage>(descend(causes, index_, input.lineage.get(), in, out.timers));
  const auto originals = input.empty() ? nullptr : input.rows->to_table();
  dead_letters letters;
  for (std::size_t index = 0; index < causes.size(); ++index) {
    const std::string place = describe_origin(graph_, columns->origins[index]);
    const std::string& reason = out.rejected[index].reason;
    if (causes[index] < input.size()) {
      add_letter(letters, component_.name, place, reason, *originals, causes[index]);
    } else {
      letters.add(component_.name, place, reason, value());
    }
  }
  return {std::move(letters).take(), std::move(columns)};
}

batch lineage_builder::set_aside_late(const batch& input, const step_input& in, const step_output& out,
                                      task_progress& progress) const {
  if (out.late.empty()) return {};
  require(std::is_sorted(out.late.begin(), out.late.end()) && out.late.back() < input.size(),
          "late rows are input rows, in order");
  auto columns = std::make_shared<lineage>(descend(out.late, index_, input.lineage.get(), in, {}));
  if (progress.counts.late == 0)
    progress.counts.first_late = describe_origin(graph_, columns->origins.front());
  progress.counts.late += out.late.size();
  if (component_.on_late == late_policy::drop) return {};

  const auto originals = input.rows->to_table();
  dead_letters letters;
  for (std::size_t index = 0; index < out.late.size(); ++index) {
    add_letter(letters, component_.name, describe_origin(graph_, columns->origins[index]), lateness,
               *originals, out.late[index]);
  }
  return {std::move(letters).take(), std::move(columns)};
}

}  // namespace meander
