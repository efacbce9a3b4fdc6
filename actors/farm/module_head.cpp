#include "actors/farm/module_head.hpp"

#include <fmt/core.h>

#include <utility>

#include <meander/error.hpp>

#include "actors/runtime/ping.hpp"
#include "storage/base/codec.hpp"

namespace meander {
namespace {

constexpr duration control_interval = std::chrono::milliseconds(250);

/// How far the rest may run ahead of a slow record.
constexpr std::size_t most_open_steps = 64;
constexpr std::size_t most_open_bytes = std::size_t{1} << 30;

/// The largest record that a module with declared operations takes, as it would travel between nodes.
constexpr std::size_t max_module_record_bytes = std::size_t{256} << 20;

}  // namespace

module_head::module_head(const address& self, task_context context, std::uint32_t attempt, const clock& time,
                         message_sender& out)
    : component_(self.task.component),
      time_(time),
      out_(out),
      emitter_(self, std::move(context), attempt, steps_, time, out),
      request_token_(stable_hash(encode(self), attempt)) {}

void module_head::follow(const job_record& plan) {
  // A head that has only just started holds nothing of the operation before.
  if (!std::exchange(has_followed_, true)) emitter_.follow(plan);
  const worker_change* next = plan.adapting ? plan.adapting->worker_change_of(component_) : nullptr;
  const std::uint64_t aid = next != nullptr ? plan.adapting->aid : 0;
  if (next != nullptr && (!vote_ || vote_->first != aid)) vote_ = {aid, predict(*next)};
  if (next != nullptr && plan.adapting->committed() && (!handover_ || handover_->aid != aid)) {
    begin_handover(plan, *next);
  } else {
    emitter_.follow(plan);
  }
  const component_plan& component = plan.components[component_];
  if (std::exchange(operation_, component.operation) != component.operation) {
    last_answer_.clear();
    next_control_ = {};
  }
  degree_ = component.degree();
}

void module_head::receive(const address& from, message& content) {
  dispatch<task_parts::head>(
      content, [&](msg::work& mail) { emitter_.receive(from, mail); },
      [&](const msg::ping& echo) { emitter_.note_round_trip(from.node, echo.round_trip); },
      [&](const msg::resync& news) { emitter_.resync(news.node); },
      [&](const msg::link_down& news) { emitter_.link_down(news.peer); });
}

std::optional<instant> module_head::advance(const graph_component& component) {
  if (handover_ && !handover_->done) watch_handover();
  const auto& module = component.blueprint.module;
  if (!module || !module->operations[operation_].control) return std::nullopt;
  if (time_.now() >= next_control_) {
    // The first call leaves the workers time to answer.
    if (next_control_.count() != 0) ask_control_logic(module->operations[operation_].control);
    next_control_ = time_.now() + control_interval;
  }
  return next_control_;
}

void module_head::report(task_report& into) const {
  if (vote_ && vote_->first == into.adapting.aid) into.adapting.costs = vote_->second;
  if (handover_ && handover_->done && handover_->aid == into.adapting.aid)
    into.adapting.handed_over = handover_->outcome;
  if (!is_in_use() && !into.module) return;
  module_report& own = into.module ? *into.module : into.module.emplace();
  emitter_.describe(own);
  own.backlog = steps_.clock().missing.size();
  if (request_ && std::exchange(own.request_token, request_token_) != request_token_) own.request = *request_;
}

bool module_head::wants_input() const {
  if (steps_.waiting()) return false;
  const std::size_t bytes = steps_.open_bytes();
  const step_number extra = bytes < most_window_bytes ? rate_.extra_steps(round_trip(), time_.now()) : 0;
  const bool is_full =
      steps_.open_steps() >= most_open_steps + 2 * degree_ + extra || bytes >= most_open_bytes;
  return !is_full || steps_.can_close_oldest();
}

void module_head::admit(step_work work, std::shared_ptr<const job_graph> settings) {
  const bool may_be_too_large =
      settings->components[component_].blueprint.module && work.input.bytes() > max_module_record_bytes;
  const step_number step = steps_.admit(std::move(work), std::move(settings));
  for (std::uint32_t row = 0; may_be_too_large && row < steps_.step(step).work.input.size(); ++row) {
    const input_range one{step, {row, row + 1}};
    std::string bytes;
    steps_.step(step).work.only(one.rows).input.rows->encode(bytes);
    if (bytes.size() <= max_module_record_bytes) continue;
    steps_.hand_out(one);
    steps_.collect(
        one, {.rejected = {{0, fmt::format("the record has {} MiB, and a parallel module takes up to {}",
                                           (bytes.size() >> 20) + 1, max_module_record_bytes >> 20)}}});
  }
}

switch_costs module_head::predict(const worker_change& next) const {
  const bool is_weak = next.consistency == change::consistency_level::weak;
  return predict_switch(emitter_.load(), emitter_.load_of(next.operation, next.workers.size()),
                        is_weak ? steps_.finished_after_gap() : 0);
}

void module_head::begin_handover(const job_record& plan, const worker_change& next) {
  const switch_costs costs = predict(next);
  const bool rolls_back = next.protocol == change::move_protocol::rollback;
  const input_set held = emitter_.held();
  const input_set missing = steps_.clock().missing;
  handover_ = {
      plan.adapting->aid, time_.now(), {rolls_back, rolls_back ? costs.rollback : costs.rollforward}};
  // After a rollback the plan lacks the old workers, so this takes back what they held.
  emitter_.follow(plan);
  if (rolls_back) {
    if (next.consistency == change::consistency_level::weak && emitter_.held().empty())
      steps_.roll_back_to_gap();
    handover_->lost = steps_.clock().missing;
    handover_->lost.remove(missing);
    handover_->lost.add(held);
    handover_->lost.remove(emitter_.held());
    handover_->outcome.redone = handover_->lost.size();
  }
  if (next.switches) out_.reach(failpoint::switch_begun);
}

void module_head::watch_handover() {
  // A rollback is over at once, but its cost is known only when the lost work has been made up for.
  input_set made_up = handover_->lost;
  made_up.remove(steps_.clock().missing);
  const bool can_make_up = emitter_.works_alone() || emitter_.may_reach_workers();
  if (!emitter_.retiring_are_done() || (made_up != handover_->lost && can_make_up)) return;
  handover_->done = true;
  handover_->outcome.measured = time_.now() - handover_->begun;
  out_.reach(failpoint::switch_handed_over);
}

void module_head::ask_control_logic(const control_logic& logic) {
  std::optional<control_event> answer = logic({static_cast<std::uint16_t>(degree_), emitter_.reachable(),
                                               steps_.clock().missing.size(), emitter_.fresh_times().work});
  const std::string wanted = answer ? encode(answer->changes) : "";
  if (std::exchange(last_answer_, wanted) == wanted || !answer) return;
  request_ = std::move(answer);
  ++request_token_;
}

}  // namespace meander
