#include "actors/farm/collector.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <meander/detail/module_design.hpp>
#include <meander/error.hpp>

namespace meander {
namespace {

input_range all_of(const step_work& work) {
  return {work.header.step, {0, static_cast<std::uint32_t>(work.input.size())}};
}

bool has_cycle(const job_graph& graph) {
  return std::ranges::any_of(graph.components, [](const graph_component& each) {
    return std::ranges::any_of(each.inputs, &graph_input::feedback);
  });
}

/// Adds what some rows gave to the output of their step, all but the records themselves.
void append_result(step_output& whole, row_range rows, step_output& part) {
  const std::size_t made = part.rows ? part.rows->size() : 0;
  if (part.causes.size() != made && (!part.causes.empty() || made != rows.size()))
    throw fatal_error("its output breaks the rule that each record has a cause");
  whole.causes.resize(whole.causes.size() + made);
  const std::span causes = std::span(whole.causes).last(made);
  std::iota(causes.begin(), causes.end(), rows.first);
  std::ranges::transform(part.causes, causes.begin(), [&](cause of) { return rows.first + of; });
  for (auto& [of, reason] : part.rejected) whole.rejected.push_back({rows.first + of, std::move(reason)});
  for (const std::uint32_t row : part.late) whole.late.push_back(rows.first + row);
  std::ranges::move(part.events, std::back_inserter(whole.events));
}

}  // namespace

step_number collector::admit(step_work work, std::shared_ptr<const job_graph> settings) {
  last_number_ = std::max(last_number_ + 1, work.header.step);
  const step_number number_in_job = std::exchange(work.header.step, last_number_);
  clock_.missing.add(all_of(work));
  waiting_.add(all_of(work));
  steps_.push_back({std::move(work), std::move(settings), number_in_job});
  ++unsealed_;
  return last_number_;
}

void collector::admit_sealed(step_work work, std::shared_ptr<const job_graph> settings,
                             const vector_clock& logged) {
  const vector_clock own = logged.between(work.header.step, work.header.step);
  clock_.missing.add(own.missing);
  clock_.repeats.add(own.repeats);
  waiting_.add(own.missing);
  steps_.push_back({std::move(work), std::move(settings)});
  close_finished();
}

void collector::collect(const input_range& some, step_output result) {
  clock_.missing.remove(some);
  open_step& open = step(some.step);
  open.partials.erase(open.partials.lower_bound({some.rows.first, ""}),
                      open.partials.lower_bound({some.rows.end, ""}));
  open.results[some.rows.first] = {some.rows, std::move(result)};
}

input_set collector::after_gap() const {
  input_set after;
  const auto gap = clock_.first_gap();
  for (const open_step& each : steps_) {
    input_range some = all_of(each.work);
    if (gap && some.step == gap->step) some.rows.first = gap->row;
    if (gap && some.step >= gap->step) after.add(some);
  }
  return after;
}

std::uint64_t collector::finished_after_gap() const {
  return after_gap().size() - clock_.missing.size();
}

void collector::roll_back_to_gap() {
  const auto gap = clock_.first_gap();
  if (!gap) return;
  input_set put_out = after_gap();
  put_out.remove(clock_.missing);
  for (open_step& each : steps_) {
    const step_number number = each.work.header.step;
    const auto after = number < gap->step ? each.results.end()
                                          : each.results.lower_bound(number == gap->step ? gap->row : 0);
    for (auto result = after; result != each.results.end(); ++result)
      put_out.remove({number, result->second.first});
    each.results.erase(after, each.results.end());
  }
  clock_.repeats.add(put_out);
  waiting_ = clock_.missing = after_gap();
}

bool collector::can_seal() const {
  if (unsealed_ == 0) return false;
  const open_step& next = steps_[steps_.size() - unsealed_];
  if (clock_.is_whole_through(next.work.header.step)) return true;
  // A cycle that has not seen the end of its input would let the leader seal the last step.
  const bool ends_before_cycle = next.work.watermark() == end_of_time && has_cycle(*next.settings);
  return !next.settings->components[component_].ordered && !next.work.header.barrier && !ends_before_cycle &&
         has_results();
}

collector::sealed collector::seal(task_progress& progress) {
  const std::size_t through = steps_.size() - --unsealed_;
  const step_work& own = steps_[through - 1].work;
  sealed made{
      .output = {own.header, {.idle = own.time.idle, .busy = own.time.busy}, {}, {.until = own.until}}};
  made.output.header.step = steps_[through - 1].number_in_job;

  std::array<std::vector<batch>, port_count> parts;
  for (std::size_t index = 0; index < through; ++index) {
    if (steps_[index].results.empty()) continue;
    const port_batches outputs = stamp(steps_[index], progress, made.events);
    for (std::size_t port = 0; port < port_count; ++port) parts.at(port).push_back(outputs.at(port));
  }
  for (std::size_t port = 0; port < port_count; ++port) made.output.outputs.at(port) = merge(parts.at(port));

  made.clock = clock_.between(0, own.header.step);
  progress.input_watermark = progress.watermark = own.watermark();
  // Results that are still to come must not be late, and keep a loop from ending.
  if (const auto gap = made.clock.first_gap()) {
    progress.watermark = step(gap->step).work.previous_watermark;
    made.output.time = {.busy = true};
  }
  made.output.time.watermark = progress.watermark;
  made.output.time.scans = own.time.scans;
  close_finished();
  return made;
}

port_batches collector::stamp(open_step& from, task_progress& progress, std::vector<control_event>& events) {
  const lineage_builder stamps(*from.settings, component_);
  input_set done;
  step_output whole;
  std::vector<records_ptr> rows;
  for (auto& [first, result] : std::exchange(from.results, {})) {
    auto& [range, output] = result;
    append_result(whole, range, output);
    done.add({from.work.header.step, range});
    if (output.rows && output.rows->size() > 0) rows.push_back(std::move(output.rows));
  }
  // A record counts when its first result goes out, so that an audit would notice one lost or done twice.
  input_set first_time = done;
  first_time.remove(clock_.repeats);
  clock_.repeats.remove(done);
  while (const auto some = first_time.front()) {
    stamps.count_input(from.work.input, some->rows.first, some->rows.end, progress);
    first_time.remove(*some);
  }
  whole.rows = detail::concatenate(rows);
  std::ranges::move(whole.events, std::back_inserter(events));
  const step_input in = from.work.view();
  if (const auto& module = from.settings->components[component_].blueprint.module) module->finish(in, whole);
  return stamps.stamp_output(from.work.input, in, std::move(whole), progress);
}

void collector::close_finished() {
  while (steps_.size() > unsealed_ && steps_.front().results.empty() &&
         clock_.is_whole_through(steps_.front().work.header.step)) {
    steps_.pop_front();
  }
}

bool collector::has_results() const {
  return std::ranges::any_of(steps_, [](const open_step& each) { return !each.results.empty(); });
}

std::size_t collector::open_bytes() const {
  std::size_t sum = 0;
  for (const open_step& each : steps_) sum += each.work.input.bytes();
  return sum;
}

std::optional<timestamp> collector::watermark() const {
  return steps_.empty() ? std::nullopt : std::optional(steps_.back().work.watermark());
}

}  // namespace meander
