#include "actors/stream/task/operation_task.hpp"

#include <algorithm>

#include <meander/detail/field_notes.hpp>
#include <meander/error.hpp>

#include "actors/stream/lineage/finite_time.hpp"
#include "storage/base/codec.hpp"

namespace meander {
namespace {

/// A component that asks for more between two checkpoints has lost its way, and the rest are dropped.
constexpr std::size_t most_unsaved_events = 16;
/// What one call of an operation should take.
constexpr duration longest_call = std::chrono::milliseconds(50);

/// The operation's key summary follows it, to the end of the note.
struct saved_progress {
  task_progress stream;
  feedback_loop::saved loop;

  void serialize(auto& archive) { archive(stream, loop); }
};

struct logged_result {
  std::uint32_t generation = 0;
  step_header header;
  stream_time time;
  std::string outputs;
  task_progress after;
  std::vector<control_event> events;
  vector_clock clock;

  /// No scan looks past a component that logs its results, so `time.scans` is not needed.
  void serialize(auto& archive) {
    archive(generation, header, time.watermark, time.idle, time.emitted, time.busy, outputs, after, events,
            clock);
  }
};

}  // namespace

operation_task::operation_task(task_setup given, const worker_pool::factory& make_head)
    : task_actor(std::move(given)),
      operation_(setup().context(), self().task.component),
      inbox_(*setup().graph, plan(), self().task, false, nodes_, *this),
      call_sizer_(component().blueprint.may_block && !setup().planned().sink ? batch_sizer::cautious_size
                                                                             : batch_sizer::any_size,
                  longest_call) {
  if (setup().planned().closes_loop)
    feedback_.emplace(*setup().graph, plan(), self().task, true, nodes_, *this);
  if (!setup().planned().operations.empty() && !is_copy()) head_ = make_head(*this);
  if (component().blueprint.event_time) spool_.emplace(make_spool());
}

spool operation_task::make_spool() {
  return {setup().graph, setup().plan, self(), setup().node.bounds, *this};
}

void operation_task::restore_segment(const segment& link) {
  // An edit may have taken its `time` away.
  if (link.id.group == spool_notes_chain && !spool_) return make_spool().restore(link.bytes);
  if (link.id.group == spool_notes_chain) return spool_->restore(link.bytes);
  if (!operation_.is_made()) operation_.make(settings());
  operation_.code().restore(link.id.group, link.bytes);
}

void operation_task::restore(const std::vector<checkpoint_loader::part_notes>& parts) {
  if (!operation_.is_made()) operation_.make(settings());
  for (const auto& each : parts) {
    saved_progress saved;
    decoder read(each.progress);
    read(saved);
    if (!read.ok()) throw fatal_error("its checkpoint is malformed");
    operation_.merge_key_summary(read.rest());
    progress_.input_watermark = saved.stream.input_watermark;
    progress_.watermark = saved.stream.watermark;
    progress_.place = saved.stream.place;
    if (each.gives_counts) progress_.counts += saved.stream.counts;
    if (!each.overlaps) continue;
    const auto looped = loop_.restore(saved.loop, *settings(), setup().task().share);
    if (!looped) throw fatal_error(looped.error().message);
  }
  progress_.counts = setup().task().stable_counts.value_or(progress_.counts);
  operation_.code().start();
  published_ = progress_;
  report_.counts = progress_.counts;
  report_watermark(progress_.watermark);
  if (setup().task().standby) reach(failpoint::adaptation_restored);
  if (!has_first_checkpoint()) save({});
  is_ready_ = !setup().planned().origin;
  if (!is_ready_) open_log([this](const std::vector<log_entry>& entries) { return inherit(entries); });
}

void operation_task::react(const address& from, message& content) {
  const auto for_inboxes = [&](const auto& act) {
    act(inbox_);
    if (feedback_) act(*feedback_);
  };
  // The leader may have moved or restarted, and with it our step request.
  const auto doubt_leader = [&] {
    if (told_ != msg::step_request{} || setup().planned().origin || feedback_) told_.reset();
  };
  if (head_ && (content.is<msg::start>() || content.is<msg::plan_changed>())) head_->follow(plan());
  if (head_) head_->receive(from, content);
  const bool begins = !is_pulling_ && (is_ready_ || !setup().task().standby);
  is_pulling_ = is_pulling_ || begins;
  if (is_pulling_ && (begins || content.is<msg::plan_changed>())) {
    for_inboxes([&](inbox& each) { each.follow(plan(), *setup().graph); });
    doubt_leader();
  }
  dispatch<task_parts::operation>(
      content, [&](const msg::go_on&) { is_resting_ = false; },
      [&](msg::delivery& delivery) {
        for_inboxes([&](inbox& each) { each.receive(from, delivery, now()); });
      },
      [&](const msg::fetched_segments& reply) {
        if (spool_) spool_->receive(reply);
      },
      [&](const msg::resync& news) {
        for_inboxes([&](inbox& each) { each.resync(news.node); });
        doubt_leader();
      },
      [&](const msg::stop&) {
        if (is_copy()) for_inboxes([](inbox& each) { each.unsubscribe(); });
      });
}

void operation_task::advance() {
  const auto goes_on = [&] { return !operation_.context().stop.stop_requested() && !report_.failed; };
  while (is_ready_ && has_first_checkpoint() && goes_on() &&
         (closing_ ? close_step() : put_next() || take_next())) {
  }
  if (!continue_checkpoint(operation_.code(), {})) wake_at(now());
  if (head_) tend_workers();
  if (spool_) tend_spool();
  report_.fields = {};
  if (!plan().unseen.uses.empty()) {
    using enum field_report::extent;
    report_.fields.names = loaded_fields();
    report_.fields.covers = report_.fields.names.empty() ? unknowable : enough;
  }
  report_.outvoted = inbox_.outvoted();
  if (feedback_) report_.outvoted.insert(feedback_->outvoted().begin(), feedback_->outvoted().end());
  if (!is_copy() && !setup().task().standby) tell_leader();
}

void operation_task::check_change(const change& proposed) {
  operation_.code().prepare(proposed);
  if (proposed.what == change::kind::set && setup().amended) operation_.try_settings(*setup().amended);
}

void operation_task::check_amendment(const job_graph& amended) const {
  if (spool_) spool_->check_edit(*settings(), amended);
}

std::vector<std::string> operation_task::loaded_fields() {
  const auto* holder = dynamic_cast<const detail::table_holder*>(&operation_.code());
  return holder != nullptr ? holder->loaded_fields() : std::vector<std::string>();
}

step_number operation_task::vouches_through() const {
  // A copy's state must not become stable before its results have been compared with the others'.
  return std::min(
      {report_.step, inbox_.compared_through(), feedback_ ? feedback_->compared_through() : report_.step});
}

result<origin_log::adoption> operation_task::inherit(const std::vector<log_entry>& entries) {
  origin_log::adoption kept{.sealed = plan().stable};
  std::deque<step_result> found;
  for (const log_entry& entry : entries) {
    auto logged = decode<logged_result>(entry.bytes);
    if (!logged) return logged.error();
    if (logged->generation != plan().generation) continue;
    if (entry.step != ++kept.sealed) return failure{failure::kind::damaged, "a step is missing"};
    auto outputs = decode_ports(logged->outputs, component().blueprint.output);
    if (!outputs) return outputs.error();
    found.push_back({{logged->header, logged->time, std::move(*outputs)},
                     std::move(logged->after),
                     std::move(logged->events),
                     std::move(logged->clock)});
    kept.entries.push_back(entry);
  }
  replay_ = std::move(found);
  if (!replay_.empty() && !replay_.back().clock.missing.empty()) reach(failpoint::switch_rebuilt);
  is_ready_ = true;
  return kept;
}

std::optional<inbox::step> operation_task::take_from(inbox& source) {
  if (!source.ready()) return std::nullopt;
  auto next = source.take(now());
  if (next) {
    for (const input_part& part : next->parts) measure_input(part.records);
    for (const std::string& summary : next->key_summaries) operation_.merge_key_summary(summary);
    return std::move(*next);
  }
  fail({next.error().what, "component '" + component().name + "': " + next.error().message});
  return std::nullopt;
}

bool operation_task::take_next() {
  const bool is_origin = setup().planned().origin;
  const bool has_room = is_origin
                            ? staged_.size() < window() + extra_steps() && !(is_copy() && replay_.empty())
                            : staged_.empty() && report_.step < limit();
  const bool has_workers = head_ && head_->is_in_use() && replay_.empty();
  if (is_resting_) return false;
  if (work_) {
    if (has_room) stage(compute());
    return has_room;
  }
  if (head_) head_->supply();
  if (has_workers && head_->can_seal()) {
    if (!has_room) return false;
    auto [output, events, clock] = head_->seal(progress_);
    stage({std::move(output), progress_, std::move(events), std::move(clock)});
    return true;
  }
  // A step's feedback belongs to the input of the next.
  const bool may_overlap = has_workers && !feedback_;
  const bool may_take =
      may_overlap ? head_->wants_input() : has_room && !(has_workers && head_->open_steps() > 0);
  auto next = may_take ? take_from(inbox_) : std::nullopt;
  if (!next) return false;
  const set_back lowest = set_back_at(next->header);
  progress_.watermark = set_back_to(lowest.own, progress_.watermark);
  if (switch_settings(next->header)) operation_.change_settings(settings());
  if (setup().task().standby && next->lag <= outbox::standby_slack + inbox::max_window &&
      !report_.adapting.caught_up) {
    report_.adapting.caught_up = true;
    reach(failpoint::adaptation_caught_up);
  }

  if (!replay_.empty()) {
    replay(std::move(*next), lowest.input);
  } else if (has_workers) {
    head_->admit(take_in(std::move(*next), lowest.input), settings());
  } else {
    work_ = take_in(std::move(*next), lowest.input);
    last_work_ = {};
    if (setup().planned().sink) show_to_taps(work_->input);
    stage(compute());
  }
  return true;
}

step_work operation_task::take_in(inbox::step next, timestamp input_set_back) {
  const timestamp watermark = set_back_to(
      input_set_back, (head_ ? head_->watermark() : std::nullopt).value_or(progress_.input_watermark));
  // A watermark that has moved all the same was saved by version 0.1.0, whose steps must repeat.
  if (feedback_ && watermark == no_time && next.time.watermark != end_of_time &&
      waits_for_feedback(*settings(), self().task.component, next.time.scans))
    next.time.watermark = no_time;
  if (feedback_) loop_.release_into(next, watermark);
  if (told_ && told_->wake_at <= next.header.clock) told_.reset();
  return operation_.take_in(std::move(next), watermark);
}

void operation_task::replay(inbox::step next, timestamp input_set_back) {
  const vector_clock& logged = replay_.back().clock;
  if (head_ && !logged.is_whole_through(next.header.step))
    head_->admit_sealed(take_in(std::move(next), input_set_back), settings(), logged);
  progress_ = replay_.front().after;
  staged_.push_back(std::move(replay_.front()));
  replay_.pop_front();
  reach(failpoint::origin_replayed);
}

operation_task::step_result operation_task::compute() {
  // An origin's log has one entry for each step.
  const bool may_cut = !setup().planned().origin;
  const log_bounds& bounds = setup().node.bounds;
  const step_work work = operation_.slice_of(
      *work_, rows_taken_, may_cut ? std::min(call_sizer_.limit(), bounds.call_records) : SIZE_MAX);
  const instant begun = now();
  auto [outputs, events, groups, until, rows_taken, has_paused] =
      operation_.process(work, may_cut ? bounds.fragment_bytes : SIZE_MAX, progress_);
  const duration took = now() - begun;
  call_sizer_.note(rows_taken, took);
  inbox_.note_work(last_work_ += took);
  rows_taken_ += rows_taken;
  if (!has_paused && rows_taken_ == work_->input.size()) {
    work_.reset();
    rows_taken_ = 0;
  }
  if (4 * took > longest_call) {
    is_resting_ = true;
    send<role::task>(self(), msg::go_on{});
  }
  const stream_time time{.watermark = progress_.watermark,
                         .idle = work.time.idle,
                         .busy = work.time.busy,
                         .scans = work.time.scans};
  return {{work.header, time, std::move(outputs), {.until = std::move(until)}},
          progress_,
          std::move(events),
          {},
          std::move(groups)};
}

void operation_task::stage(step_result done) {
  reach(failpoint::task_processed);
  const auto& [output, after, events, clock, groups] = staged_.emplace_back(std::move(done));
  if (!setup().planned().origin) return;
  const logged_result entry{
      plan().generation, output.header, output.time, encode_ports(output.outputs), after, events, clock};
  own_log().append({output.header.step, encode(entry)});
  reach(failpoint::origin_sealed);
}

void operation_task::tend_workers() {
  if (const auto& cause = head_->failed()) return fail(*cause);
  head_->supply();
  if (const auto next = head_->advance(component())) wake_at(*next);
  head_->report(report_);
}

void operation_task::tend_spool() {
  spool_->read_ahead();
  report_.waits_for.clear();
  if (spool_->is_full())
    report_.waits_for = "the spool of '" + component().name + "' is full until the next stable checkpoint";
}

bool operation_task::put_next() {
  if (staged_.empty() || staged_.front().output.header.step > std::min(durable(), limit())) return false;
  if (spool_ && !spool_->can_pass(staged_.front().output.header)) return false;
  step_result done = std::move(staged_.front());
  staged_.pop_front();
  if (spool_) spool_->pass(done.output, done.after);
  for (control_event& event : done.events) {
    if (unsaved_events_.size() < most_unsaved_events) unsaved_events_.push_back(std::move(event));
  }
  published_ = std::move(done.after);
  report_.counts = published_.counts;
  if (!done.output.extent.until) closing_ = done.output.header;
  publish(std::move(done.output), done.groups);
  // The step counts as done only with its checkpoint, which is where a sink finds its disk full.
  --report_.step;
  return true;
}

bool operation_task::close_step() {
  if (feedback_) {
    auto feedback = take_from(*feedback_);
    if (!feedback) return false;
    loop_.hold(std::move(*feedback));
    reach(failpoint::feedback_held);
  }
  if (closing_->barrier) {
    save(*closing_);
  } else {
    continue_checkpoint(operation_.code(), last_work_);
  }
  report_.step = std::exchange(closing_, std::nullopt)->step;
  return true;
}

void operation_task::save(const step_header& header) {
  continue_checkpoint(operation_.code(), duration::max());
  take_checkpoint(header, true, encode(saved_progress{published_, loop_.save()}) + operation_.key_summary(),
                  std::exchange(unsaved_events_, {}));
  if (spool_ && !is_copy()) spool_->save(checkpoint_in_progress(), *settings());
  continue_checkpoint(operation_.code(), last_work_);
}

void operation_task::tell_leader() {
  const bool needs_step = head_ && replay_.empty() && head_->needs_step();
  msg::step_request asked{.wake_at = needs_step ? 0 : operation_.code().next_clock_timer(),
                          .barrier = log_is_over(0.5) || message_log_wants_barrier() ||
                                     !unsaved_events_.empty() || (spool_ && spool_->wants_barrier()),
                          .no_input = log_is_over(1) || (spool_ && spool_->is_full())};
  if (feedback_ || (spool_ && published_.watermark == end_of_time)) {
    asked.settled = report_.step;
    asked.needs_through = report_.step + (loop_.circulates() ? 1 : 0) + (spool_ ? spool_->steps_left() : 0);
  }
  // Between beginning a step and getting its feedback, the loop's state belongs to neither step.
  if (feedback_ && (work_ || !staged_.empty()) && !setup().planned().origin) return;
  if (!closing_ && std::exchange(told_, asked) != asked) send<role::task>(plan().leader(), asked);
}

}  // namespace meander
