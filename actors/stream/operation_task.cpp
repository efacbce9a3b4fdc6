#include "actors/stream/operation_task.hpp"

#include <algorithm>

#include <meander/error.hpp>

#include "storage/base/codec.hpp"

namespace meander {

operation_task::operation_task(task_setup given)
    : task_actor(std::move(given)),
      context_(setup().context()),
      inbox_(*setup().graph, plan(), self().task, *this),
      stamper_(*setup().graph, self().task.component) {}

void operation_task::restore(std::vector<msg::checkpoint_loaded> parts) {
  operation_ = setup().component().blueprint.make(context_);
  for (msg::checkpoint_loaded& each : parts) {
    const auto saved = decode<task_progress>(each.content.progress);
    if (!saved) throw fatal_error("its checkpoint is malformed");
    progress_.input_watermark = saved->input_watermark;
    progress_.watermark = saved->watermark;
    // When the layout has changed, each old task's counts go to exactly one new one.
    if (context_.groups.contains(each.part.groups.first)) progress_.counts += saved->counts;
    for (piece& link : each.pieces) operation_->restore(link.id.group, std::exchange(link.bytes, {}));
  }
  operation_->start();
  report_.counts = progress_.counts;
}

void operation_task::react(const address& from, message& content) {
  dispatch(
      content,  //
      [&](const msg::start&) { inbox_.follow(plan()); },
      [&](const msg::plan_changed&) { inbox_.follow(plan()); },
      [&](msg::delivery& delivery) { inbox_.receive(from, std::move(delivery), now()); },
      [&](const msg::resync& news) {
        inbox_.resync(news.node);
        wake_ = end_of_time;
      },
      [&](const msg::stop&) {
        if (is_copy()) inbox_.unsubscribe();
      });
  // The leader may have moved.
  if (std::holds_alternative<msg::plan_changed>(content)) wake_ = end_of_time;
}

void operation_task::advance() {
  while (inbox_.ready() && report_.step < limit() && !context_.stop.stop_requested()) {
    const auto next = inbox_.take(now());
    if (!next)
      return fail({next.error().what, "component '" + context_.component + "': " + next.error().message});
    process(*next);
  }
  if (!is_copy()) ask_for_wake();
}

void operation_task::process(const inbox::step& next) {
  step_input in{.rows = next.input.rows,
                .inputs = next.input_numbers,
                .previous_watermark = progress_.input_watermark,
                .watermark = std::max(progress_.input_watermark, next.time.watermark),
                .clock = next.header.clock};
  if (!next.input.empty()) {
    in.times = next.input.lineage->times;
    in.row_watermarks = next.input.lineage->watermarks;
    in.origins = next.input.lineage->origins;
  }
  step_output out;
  operation_->process(in, out);
  port_batches outputs = stamper_.stamp(next.input, in, std::move(out), progress_);
  reach(failpoint::task_processed);

  if (setup().planned().sink) show_to_taps(next.input);
  if (wake_ <= next.header.clock) wake_ = end_of_time;
  report_.counts = progress_.counts;
  publish({next.header, {progress_.watermark, next.time.idle}, std::move(outputs)});
  if (!next.header.mark) return;
  // The step counts as done only with its checkpoint, which is where a sink finds its disk full.
  --report_.step;
  take_checkpoint(next.header.step, operation_.get(), encode(progress_));
  ++report_.step;
}

void operation_task::ask_for_wake() {
  const timestamp wanted = operation_->next_clock_timer();
  if (wanted >= wake_) return;
  wake_ = wanted;
  send(plan().leader(), msg::wake{wanted});
}

}  // namespace meander
