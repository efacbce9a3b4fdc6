#include "actors/stream/exchange/publisher.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/error.hpp>

#include "actors/stream/exchange/inbox.hpp"

namespace meander {

publisher::publisher(const task_setup& setup, message_sender& out)
    : setup_(setup),
      out_(out),
      outbox_(setup.self, out),
      log_(setup.node, std::to_string(setup.node.router.new_instance()), setup.component().blueprint.output,
           setup.plan->stable) {}

bool publisher::receive(const address& from, message& content) {
  const bool from_copy = regeneration_ && from == regeneration_->copy.self();
  const bool handled = dispatch<task_parts::publisher>(
      content,  //
      [&](const msg::pull& request) { outbox_.receive(from, request); },
      [&](const msg::credit& grant) { outbox_.receive(from, grant); },
      [&](const msg::unsubscribe&) { outbox_.unsubscribe(from); },
      [&](msg::regenerated& again) {
        if (!from_copy) return;
        out_.reach(failpoint::regeneration_delivered);
        check(again.output);
        regeneration_->next = again.output.end();
        if (again.output.extent.until) ++regeneration_->fragments_delivered;
        regenerated_.push_back(std::move(again.output));
      });
  // The task may need this news too.
  const auto* lost = content.get_if<msg::link_down>();
  if (lost != nullptr) outbox_.link_down(lost->peer);
  if (handled || lost != nullptr) serve();
  const auto* failed = content.get_if<msg::down>();
  // Starting the task itself from its checkpoint needs no copy, and shows whether the cause is lasting.
  if (failed != nullptr && from_copy)
    throw unavailable("cannot regenerate its output: " + failed->cause.message);
  return handled;
}

void publisher::follow_plan() {
  const step_number stable = setup_.plan->stable;
  outbox_.follow(*setup_.plan, setup_.graph);
  log_.drop_before({stable + 1});
  if (regeneration_ && regeneration_->may_need_input_through(stable)) regeneration_.reset();
  if (regeneration_)
    out_.send<role::task>(regeneration_->copy.self(),
                          msg::plan_changed{setup_.plan, setup_.graph, setup_.amended});
  serve();
}

void publisher::put(position output, duration transit) {
  check(output);
  outbox_.note_transit(transit);
  log_.put(std::move(output));
  serve();
}

step_number publisher::limit() const {
  // At the log's bounds the task waits for whoever lags.
  const bool is_full = log_.is_over_bounds() && outbox_.has_laggard();
  return is_full ? std::min(log_.end().step - 1, outbox_.limit()) : outbox_.limit();
}

void publisher::check(const position& computed) {
  if (outbox_.agrees(computed)) return;
  throw fatal_error(fmt::format(
      "it is not repeatable, or a component before it on its node is not: step {} was computed again after a "
      "failure and came out differently. That also happens if every copy of a log has gone back in time",
      computed.header.step));
}

void publisher::serve() {
  regenerate(outbox_.serve(log_.end(), [this](const stream_point& point) {
    const auto found = std::ranges::upper_bound(regenerated_, point, {}, &position::end);
    return found != regenerated_.end() && found->begin() <= point ? *found : log_.find(point);
  }));

  const component_plan& own = setup_.planned();
  const bool is_standby = setup_.plan->task(setup_.self.task).standby;
  const stream_point needed = outbox_.first_unconsumed();
  // A copy of a sink would act on the world again, so a sink always logs its few dead letters. A standby
  // keeps its latest steps for the consumers that will turn to it.
  if (!own.sink && !is_standby && (setup_.graph->regenerate || !outbox_.needs_log()))
    log_.drop_before(needed);
  // A source's positions are regenerated from its origin log for less than it costs to spill them.
  if (log_.shed(needed, outbox_.first_in_flight(), own.structure != structure::source && !is_standby)) {
    out_.reach(failpoint::message_log_spilled);
  }
}

void publisher::regenerate(const std::optional<stream_point>& lacking) {
  if (!lacking && !regeneration_ && regenerated_.empty()) return;
  const stream_point first_unsent = outbox_.first_unsent();
  while (!regenerated_.empty() && regenerated_.front().end() <= first_unsent) regenerated_.pop_front();
  if (regeneration_ && first_unsent >= regeneration_->end) regeneration_.reset();

  const bool is_coming =
      lacking && regeneration_ && regeneration_->next <= *lacking && *lacking < regeneration_->end;
  if (lacking && !is_coming) {
    regenerated_.clear();
    regeneration_.emplace(setup_, log_.first());
    const task_setup& copy = regeneration_->copy.setup();
    copy.node.spawn_task(copy);
    out_.reach(failpoint::regeneration_started);
  }
  if (!regeneration_) return;
  const stream_point& end = regeneration_->end;
  const auto unsent_fragments = static_cast<std::uint64_t>(std::ranges::count_if(
      regenerated_, [](const position& each) { return each.extent.until.has_value(); }));
  const msg::regenerate allowed{
      std::min(end.is_within_step() ? end.step : end.step - 1, first_unsent.step + inbox::max_window),
      regeneration_->fragments_delivered - unsent_fragments + inbox::fragment_window};
  if (std::exchange(regeneration_->allowed, allowed) != allowed)
    out_.send<role::task>(regeneration_->copy.self(), allowed);
}

}  // namespace meander
