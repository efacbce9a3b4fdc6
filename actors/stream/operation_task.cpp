#include "actors/stream/operation_task.hpp"

#include <algorithm>

#include <meander/error.hpp>

#include "storage/base/codec.hpp"

namespace meander {
namespace {

struct logged_result {
  std::uint32_t generation = 0;
  step_header header;
  stream_time time;
  std::string outputs;
  task_progress after;

  void serialize(auto& archive) { archive(generation, header, time, outputs, after); }
};

}  // namespace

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
  is_ready_ = !setup().planned().origin;
  if (!is_ready_) open_log([this](const std::vector<log_entry>& entries) { return inherit(entries); });
}

void operation_task::react(const address& from, message& content) {
  // The leader may have moved or restarted, and with it our wishes.
  const auto doubt_leader = [&] {
    if (told_ != msg::wishes{} || setup().planned().origin) told_.reset();
  };
  dispatch(
      content,  //
      [&](const msg::start&) { inbox_.follow(plan()); },
      [&](const msg::plan_changed&) {
        inbox_.follow(plan());
        doubt_leader();
      },
      [&](msg::delivery& delivery) { inbox_.receive(from, std::move(delivery), now()); },
      [&](const msg::resync& news) {
        inbox_.resync(news.node);
        doubt_leader();
      },
      [&](const msg::stop&) {
        if (is_copy()) inbox_.unsubscribe();
      });
}

void operation_task::advance() {
  while (is_ready_ && !context_.stop.stop_requested() && !report_.failed) {
    if (!staged_.empty() && staged_.front().output.header.step <= std::min(durable(), limit())) {
      put(std::move(staged_.front()));
      staged_.pop_front();
    } else if (!take_next()) {
      break;
    }
  }
  if (!is_copy()) tell_leader();
}

result<origin_log::adoption> operation_task::inherit(const std::vector<log_entry>& entries) {
  origin_log::adoption kept{.sealed = plan().stable};
  std::deque<step_result> found;
  for (const log_entry& entry : entries) {
    auto logged = decode<logged_result>(entry.bytes);
    if (!logged) return logged.error();
    if (logged->generation != plan().generation) continue;
    if (entry.step != ++kept.sealed) return failure{failure::kind::damaged, "a step is missing"};
    auto outputs = decode_ports(logged->outputs, setup().component().blueprint.output);
    if (!outputs) return outputs.error();
    found.push_back({{logged->header, logged->time, std::move(*outputs)}, std::move(logged->after)});
    kept.entries.push_back(entry);
  }
  replay_ = std::move(found);
  is_ready_ = true;
  return kept;
}

bool operation_task::take_next() {
  const bool is_origin = setup().planned().origin;
  const bool has_room =
      is_origin ? staged_.size() < window() && !(is_copy() && replay_.empty()) : report_.step < limit();
  if (!has_room || !inbox_.ready()) return false;
  const auto next = inbox_.take(now());
  if (!next) {
    fail({next.error().what, "component '" + context_.component + "': " + next.error().message});
  } else if (!is_origin) {
    put(compute(*next));
  } else if (!replay_.empty()) {
    progress_ = replay_.front().after;
    staged_.push_back(std::move(replay_.front()));
    replay_.pop_front();
    reach(failpoint::origin_replayed);
  } else {
    const auto& [output, after] = staged_.emplace_back(compute(*next));
    const logged_result entry{plan().generation, output.header, output.time, encode_ports(output.outputs),
                              after};
    own_log().append({output.header.step, encode(entry)});
    reach(failpoint::origin_sealed);
  }
  return true;
}

operation_task::step_result operation_task::compute(const inbox::step& next) {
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
  if (told_ && told_->wake_at <= next.header.clock) told_.reset();
  return {{next.header, {progress_.watermark, next.time.idle}, std::move(outputs)}, progress_};
}

void operation_task::put(step_result done) {
  const step_header header = done.output.header;
  report_.counts = done.after.counts;
  publish(std::move(done.output));
  if (!header.mark) return;
  // The step counts as done only with its checkpoint, which is where a sink finds its disk full.
  --report_.step;
  take_checkpoint(header.step, operation_.get(), encode(done.after));
  ++report_.step;
}

void operation_task::tell_leader() {
  const msg::wishes wishes{operation_->next_clock_timer(), log_is_over(0.5), log_is_over(1)};
  if (std::exchange(told_, wishes) != wishes) send(plan().leader(), wishes);
}

}  // namespace meander
