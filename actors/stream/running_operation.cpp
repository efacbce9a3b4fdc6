#include "actors/stream/running_operation.hpp"

#include <algorithm>
#include <utility>

#include <meander/table.hpp>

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

}  // namespace

void running_operation::make(std::shared_ptr<const job_graph> settings) {
  maker_ = settings_ = std::move(settings);
  code_ = component().blueprint.make(context_);
  const auto type_of = [&](const graph_input& input) {
    return port_type(settings_->components[input.component].blueprint.output, input.port)->name;
  };
  mixes_types_ = std::ranges::any_of(component().inputs, [&](const graph_input& input) {
    return type_of(input) != type_of(component().inputs.front());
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
  stamper(settings, number_).stamp(sample_, in, std::move(out), unused);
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
  code_ = std::move(successor);
  maker_ = settings_;
  code_->start();
}

running_operation::processed running_operation::process(inbox::step& next, task_progress& progress) {
  std::vector<batch> parts;
  for (input_part& part : next.parts) {
    if (mixes_types_ && !part.records.empty()) part.records.rows = part.records.rows->to_table();
    parts.push_back(std::move(part.records));
  }
  std::vector<std::uint16_t> input_numbers;
  const batch input = merge(parts, component().inputs.size() > 1 ? &input_numbers : nullptr);
  for (auto& number : input_numbers) number = next.parts[number].input;
  parts.clear();
  const bool may_be_tried =
      component().blueprint.structure == structure::stateless && !component().logs_results;
  if (may_be_tried && component().blueprint.output != nullptr && !input.empty()) sample_ = input;

  step_input in{.rows = input.rows,
                .inputs = input_numbers,
                .previous_watermark = progress.input_watermark,
                .watermark = std::max(progress.input_watermark, next.time.watermark),
                .clock = next.header.clock};
  if (!input.empty()) {
    in.times = input.lineage->times;
    in.row_watermarks = input.lineage->watermarks;
    in.origins = input.lineage->origins;
  }
  step_output out;
  code_->process(in, out);
  std::vector<control_event> events = std::move(out.events);
  out.events.clear();
  return {stamper(*settings_, number_).stamp(input, in, std::move(out), progress), input, std::move(events)};
}

}  // namespace meander
