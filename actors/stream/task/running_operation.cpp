#include "actors/stream/task/running_operation.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <meander/detail/columns.hpp>
#include <meander/detail/key_summary.hpp>
#include <meander/detail/keyed_batch.hpp>
#include <meander/error.hpp>
#include <meander/table.hpp>

#include "actors/stream/exchange/intake.hpp"
#include "actors/stream/lineage/finite_time.hpp"

namespace meander {
namespace {

/// Hands a sequential operation's state straight to its successor.
class state_handover final : public state_writer {
 public:
  explicit state_handover(operation& successor) : successor_(successor) {}

  bool wants_whole(key_group /*group*/) const override { return true; }
  void put_whole(key_group group, std::string bytes) override { successor_.restore(group, bytes); }
  void put_changes(key_group group, std::string bytes) override { successor_.restore(group, bytes); }

 private:
  operation& successor_;
};

/// The key groups of some rows of a step's input, as its producers found them.
std::vector<key_group> groups_of_rows(std::span<const std::uint32_t> rows, const step_work& work,
                                      const graph_component& consumer) {
  std::vector<key_group> groups;
  groups.reserve(rows.size());
  std::map<std::uint16_t, std::vector<key_group>> by_input;
  for (const std::uint32_t row : rows) {
    const std::uint16_t input = work.inputs.empty() ? 0 : work.inputs[row];
    std::vector<key_group>& all = by_input[input];
    if (all.empty()) all = key_groups(work.input, consumer.blueprint, input);
    groups.push_back(all[row]);
  }
  return groups;
}

}  // namespace

void running_operation::make(std::shared_ptr<const job_graph> settings) {
  maker_ = settings_ = std::move(settings);
  code_ = component().blueprint.make(context_);
  merges_as_keyed_ = dynamic_cast<const detail::key_summary_holder*>(code_.get()) != nullptr;
  merges_as_table_ = !merges_as_keyed_ && input_type(*settings_, component()) == &table::table_type();
  may_be_out_of_order_ = std::ranges::any_of(settings_->components, [](const graph_component& each) {
    return !each.ordered || std::ranges::any_of(each.inputs, &graph_input::feedback);
  });
}

void running_operation::try_settings(const job_graph& settings) const {
  const graph_component& proposed = settings.components[number_];
  // Making a sink may already act on the world.
  if (proposed.blueprint.output == nullptr) return;
  const auto trial = proposed.blueprint.make(context_);
  if (sample_.empty()) return;
  const std::vector<std::uint16_t> first_input(proposed.inputs.size() > 1 ? sample_.size() : 0);
  const lineage& columns = *sample_.lineage;
  const step_input in{sample_.rows, columns.times, columns.watermarks, first_input, columns.origins};
  step_output out;
  task_progress unused;
  trial->start();
  trial->process(in, out);
  lineage_builder(settings, number_).stamp(sample_, in, std::move(out), unused);
}

void running_operation::change_settings(std::shared_ptr<const job_graph> settings) {
  const auto before = std::exchange(settings_, std::move(settings));
  if (before->components[number_].options_fingerprint == component().options_fingerprint) return;
  auto successor = component().blueprint.make(context_);
  if (component().blueprint.structure == structure::keyed) {
    successor->inherit(*code_);
  } else {
    state_handover handover(*successor);
    code_->save(handover);
  }
  const std::string keys = key_summary();
  code_ = std::move(successor);
  merge_key_summary(keys);
  maker_ = settings_;
  code_->start();
}

std::string running_operation::key_summary() const {
  const auto* holder = dynamic_cast<const detail::key_summary_holder*>(code_.get());
  return holder != nullptr ? holder->key_summary() : "";
}

void running_operation::merge_key_summary(std::string_view summary) {
  if (summary.empty()) return;
  if (auto* holder = dynamic_cast<detail::key_summary_holder*>(code_.get()))
    holder->merge_key_summary(summary);
}

step_work running_operation::take_in(inbox::step next, timestamp watermark) {
  for (input_part& part : next.parts) {
    if (!merges_as_keyed_ || part.records.empty()) continue;
    const std::uint16_t input = component().blueprint.partition_by_input.empty() ? 0 : part.input;
    detail::keyed_rows own = detail::keyed_batch::rows_of(*part.records.rows);
    own.rows = detail::for_one_reader(*own.rows);
    part.records.rows = std::make_shared<detail::keyed_batch>(std::move(own), input);
  }
  std::vector<batch> parts;
  for (input_part& part : next.parts) {
    if (merges_as_table_ && !part.records.empty())
      part.records.rows = detail::for_one_reader(*part.records.rows);
    parts.push_back(std::move(part.records));
  }
  std::vector<std::uint16_t> input_numbers;
  batch input = merge(parts, component().inputs.size() > 1 ? &input_numbers : nullptr);
  for (auto& number : input_numbers) number = next.parts[number].input;
  const bool may_be_tried =
      component().blueprint.structure == structure::stateless && !component().logs_results;
  if (may_be_tried && component().blueprint.output != nullptr && !input.empty()) sample_ = input;
  return {next.header,          next.time, std::move(input), std::move(input_numbers), watermark,
          std::move(next.until)};
}

step_work running_operation::slice_of(const step_work& work, std::uint32_t first, std::size_t most) const {
  const auto end = static_cast<std::uint32_t>(work.input.size());
  if (end - first <= most || may_be_out_of_order_ || !takes_slices(component().blueprint))
    return work.only({first, end});
  step_work slice = work.only({first, first + static_cast<std::uint32_t>(most)});
  slice.until = key_after(static_cast<cause>(most - 1), number_, slice.input.lineage.get(), slice.view(), {});
  slice.time = {.scans = work.time.scans};
  return slice;
}

running_operation::processed running_operation::process(const step_work& work, std::size_t room,
                                                        task_progress& progress) {
  step_input in = work.view();
  in.dates = scanned_date_order(*settings_, number_, work.input, work.time.scans);
  if (component().blueprint.structure == structure::keyed &&
      (!may_be_out_of_order_ || work.input.empty() ||
       has_strict_order(*work.input.lineage, work.inputs, number_)))
    in.room = room;
  step_output out;
  code_->process(in, out);
  processed done{.until = work.until, .rows_taken = static_cast<std::uint32_t>(in.size())};
  if (const auto last = out.paused_after) {
    if (in.room == SIZE_MAX || *last >= in.size() + out.timers.size())
      throw fatal_error("its output breaks the rule that it pauses only after a cause that used up its room");
    done.until = key_after(*last, number_, work.input.lineage.get(), in, out.timers);
    done.rows_taken = std::min(done.rows_taken, *last + 1);
    done.has_paused = true;
  }
  done.events = std::exchange(out.events, {});
  const std::vector<std::uint32_t> late = out.late;
  std::vector<std::uint32_t> rejected;
  rejected.reserve(out.rejected.size());
  for (const auto& each : out.rejected) rejected.push_back(each.of);
  const lineage_builder stamps(*settings_, number_, work.time.scans);
  stamps.count_input(work.input, 0, done.rows_taken, progress);
  done.outputs = stamps.stamp_output(work.input, in, std::move(out), progress);

  const bool can_be_split =
      component().blueprint.structure != structure::sequential && component().operations.empty();
  const auto find_groups = [&](port which, std::span<const std::uint32_t> rows) {
    done.groups.at(static_cast<std::size_t>(which)) =
        groups_of_rows(rows.first(on_port(done.outputs, which).size()), work, component());
  };
  if (can_be_split && component().on_error == error_policy::skip) find_groups(port::rejected, rejected);
  if (can_be_split && component().on_late == late_policy::keep) find_groups(port::late, late);
  return done;
}

}  // namespace meander
