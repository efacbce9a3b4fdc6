#include "actors/stream/source/source_task.hpp"

#include <fmt/core.h>

#include <meander/error.hpp>

#include "actors/stream/source/scanned_source.hpp"
#include "actors/stream/source/source_reader.hpp"
#include "storage/base/codec.hpp"

namespace meander {
namespace {

/// While this many steps wait for their sync, a live source's records gather into a larger batch. It then
/// seals only a step that is full, or that others ask for.
constexpr step_number most_live_steps_syncing = 2;
constexpr std::size_t steps_in_group = 4;
constexpr duration longest_group_wait = std::chrono::milliseconds(3);

}  // namespace

source_task::source_task(task_setup setup) : task_actor(std::move(setup)) {
  choose_sizing();
}

void source_task::choose_sizing() {
  if (!has_free_steps(*settings())) return sizer_.reset();
  if (!sizer_) sizer_.emplace(*settings(), /*may_grow=*/!plan().description.root["step_records"]);
}

void source_task::restore(const std::vector<checkpoint_loader::part_notes>& parts) {
  if (!parts.empty()) {
    auto saved = decode<source_progress>(parts.front().progress);
    if (!saved) throw fatal_error("its checkpoint is malformed");
    sealed_ = std::move(*saved);
    is_new_ = false;
    published_chunks_ = sealed_.chunks;
    published_position_ = sealed_.position;
  }
  report_.counts = sealed_.stream.counts;
  report_watermark(sealed_.stream.watermark);
  published_end_ = sealed_.finished();
  open_log([this](const std::vector<log_entry>& entries) { return inherit(entries); });
}

void source_task::react(const address& from, message& content) {
  const bool from_reader = reader_ && from == reader_->self();
  dispatch<task_parts::source>(
      content,
      [&](const msg::plan_changed&) {
        if (leader_) leader_->follow(plan());
        if (follower_) follower_->follow(plan());
      },
      [&](const msg::resync& news) {
        if (follower_) follower_->resync(news.node);
      },
      [&](msg::chunk_read& read) {
        measure_reading(read.work);
        if (from_reader) receive_chunk(std::move(read));
      },
      [&](const msg::down& news) {
        if (from_reader) fail(news.cause);
      },
      [&](const msg::open_step& opened) {
        if (follower_) follower_->receive(opened, now());
      },
      [&](const msg::follow& news) {
        if (leader_) leader_->receive(from, news);
      },
      [&](const msg::step_request& request) {
        if (leader_) leader_->receive(from, request);
      });
}

void source_task::advance() {
  if (!read_ahead_) return;
  extra_steps_ = extra_steps(follower_ ? follower_->delay() : leader_ ? leader_->round_trip() : duration(0));
  while (publish_next() || (is_open_ && (replay_next() || seal_next()))) {
  }
  report_fields();
  if (!is_open_) return log_sealed();
  const bool may_read = !is_copy() && plan().started() && !report_.end && (!log_is_over(1) || awaits_chunk());
  // Its chunks wait until the leader has heard of them, and has opened their steps.
  if (follower_) read_ahead_->widen(extra_steps_);
  if (sizer_) sizer_->note_wait(!staged_.empty() && staged_.front().header.step > limit(), now());
  read_ahead_->resize(sizer_ ? sizer_->limit() : 0);
  read_ahead_->replenish(may_read, has_published_all(), now());
  if (const auto deadline = read_ahead_->next_deadline()) wake_at(*deadline);
  log_sealed();
  if (!is_copy()) keep_in_touch();
}

result<origin_log::adoption> source_task::inherit(const std::vector<log_entry>& entries) {
  auto found = inherit_log(entries, plan(), setup().planned(), design(), sealed_, is_copy());
  if (!found) return found.error();
  replay_ = std::move(found->replay);
  carried_ = std::move(found->carried);

  if (!is_copy() && self() == plan().leader()) {
    leader_.emplace(*setup().graph, plan(), sealed_.clock, now(), *this);
    for (const sealed_step& logged : replay_) leader_->sealed(logged.header, true, now());
    leader_->follow(plan());
    // What the job's other tasks asked of the leader before now went unheard.
    node_set nodes;
    for_each_task(plan(), [&](const task_id&, const component_plan&, const task_plan& task) {
      nodes.insert(task.node);
    });
    for (const node_id node : nodes) send<role::agent>(node, msg::resync{self().node});
  } else if (!is_copy()) {
    follower_.emplace(report_.attempt, found->adoption.sealed, nodes_, *this);
    follower_->follow(plan());
  }

  open_reader();
  return std::move(found->adoption);
}

void source_task::open_reader() {
  // A repeatable source reads its logged steps again; a live one goes on after all that it acknowledged.
  const source_progress& newest = carried_          ? carried_->after
                                  : replay_.empty() ? sealed_
                                                    : replay_.back().after;
  const source_progress& from = design().repeatable ? sealed_ : newest;
  source_.reset();
  reader_.emplace(setup(), role::reader);
  reader_->setup().graph = settings();
  read_ahead_.emplace(*settings(), self().task.component, from, newest.chunks, reader_->self(), *this);
  for (const sealed_step& logged : replay_) {
    if (logged.limit != 0) read_ahead_->repeat_limit(logged.after.chunks - 1, logged.limit);
  }
  is_open_ = is_copy() && (!design().repeatable || newest.chunks == from.chunks);
  const bool is_new = std::exchange(is_new_, false) && !carried_;
  if (is_open_) return;
  router().spawn(
      std::make_unique<source_reader>(reader_->setup(), self(), is_new ? std::nullopt : std::optional(from)));
}

/// Called after the step is staged: new options apply to what is read from then on.
void source_task::apply_settings(const step_header& header) {
  const bool is_set_back = set_back_at(header).own != end_of_time;
  const auto before = switch_settings(header);
  if (!before) return;
  choose_sizing();
  if (is_set_back) alignment_.start_over();
  const bool only_pace = !is_set_back && before->components[self().task.component].options_fingerprint ==
                                             component().options_fingerprint;
  if (only_pace && !design().repeatable)
    return read_ahead_->set_pace(pace(*settings(), self().task.component));
  // What was read ahead is read again, as after a crash.
  open_reader();
}

void source_task::receive_chunk(msg::chunk_read read) {
  if (std::exchange(is_open_, true)) return read_ahead_->receive(std::move(read.content), now());
  source_ = std::move(read.source);
  if (replay_.empty() && !carried_) sealed_.position = std::move(read.content.after.position);
  acknowledge();
}

bool source_task::replay_next() {
  if (replay_.empty() || !has_room()) return false;
  sealed_step& logged = replay_.front();
  port_batches outputs;
  if (!logged.contents.empty()) {
    auto decoded = decode_ports(logged.contents, design().output);
    if (!decoded)
      throw fatal_error(fmt::format("step {} of its log: {}", logged.header.step, decoded.error().message));
    outputs = std::move(*decoded);
  } else if (design().repeatable && logged.after.chunks > sealed_.chunks) {
    if (read_ahead_->steps_ready() == 0) return false;
    chunk again = read_ahead_->take();
    if (again.after.position != logged.after.position || again.after.finished() != logged.after.finished() ||
        again.after.stream.counts != logged.after.stream.counts) {
      throw fatal_error(fmt::format(
          "its input has changed since it was first read, after its record {}. Put the input "
          "back as it was, go on with the changed input with --resume, or start over with --fresh",
          sealed_.stream.counts.in));
    }
    outputs = std::move(again.outputs);
  }
  sealed_ = std::move(logged.after);
  stage(logged.header, {std::move(outputs), sealed_});
  replay_.pop_front();
  apply_settings(staged_.back().header);
  reach(failpoint::origin_replayed);
  return true;
}

bool source_task::seal_next() {
  if (is_copy() || !replay_.empty() || !has_room() || awaits_chunk()) return false;
  const step_number syncing = design().repeatable ? 0 : own_log().appended() + unlogged_.size() - durable();
  if (syncing >= most_live_steps_syncing + extra_steps_) return false;
  const source_outlook own{syncing < most_live_steps_syncing ? steps_ready() : read_ahead_->full_steps(),
                           sealed_.finished(), log_is_over(0.5), alignment_.stance_after(sealed_)};
  const auto header =
      leader_ ? leader_->decide(own, extra_steps_, now(), router().time().wall_ms()) : follower_->take();
  if (!header) return false;
  if (leader_) leader_->sealed(*header, false, now());

  chunk content{.after = sealed_};
  const bool may_hold_records = header->step != plan().first_step && !(design().repeatable && header->blank);
  if (may_hold_records && carried_) {
    content = *std::exchange(carried_, std::nullopt);
  } else if (may_hold_records && read_ahead_->steps_ready() > 0 && own.stance.needs <= header->horizon) {
    content = read_ahead_->take();
  } else if (turns_idle()) {
    content.after.idle = true;
  }
  content.after.clock = header->clock;
  content.after.stream.watermark = set_back_to(set_back_at(*header).own, content.after.stream.watermark);

  sealed_step entry{plan().generation, *header, content.after};
  if (!design().repeatable && content.after.chunks > sealed_.chunks)
    entry.contents = encode_ports(content.outputs);
  if (design().repeatable) entry.limit = content.limit;
  if (unlogged_.empty()) log_by_ = now() + longest_group_wait;
  if (header->barrier || header->blank) log_by_ = now();
  unlogged_.push_back({header->step, encode_step(entry)});
  sealed_ = content.after;
  stage(*header, std::move(content));
  reach(failpoint::origin_sealed);
  apply_settings(*header);
  return true;
}

/// A sync costs as much processor time as a light step. Nobody waits for a file's next record, so its steps
/// are logged in groups.
void source_task::log_sealed() {
  if (unlogged_.empty()) return;
  const bool expects_more = leader_ && is_open_ && read_ahead_->is_about_to_deliver() && has_room();
  if (expects_more && unlogged_.size() < steps_in_group && now() < log_by_) return wake_at(log_by_);
  own_log().append(unlogged_);
  unlogged_.clear();
}

void source_task::stage(const step_header& header, chunk content) {
  staged_.push_back({header, std::move(content)});
  staged_bytes_ += staged_.back().bytes;
}

bool source_task::publish_next() {
  if (staged_.empty() || staged_.front().header.step > std::min(durable(), limit())) return false;
  auto [header, content, bytes] = std::move(staged_.front());
  staged_.pop_front();
  staged_bytes_ -= bytes;
  const source_progress& after = content.after;
  report_.counts = after.stream.counts;
  published_end_ = after.finished();
  if (watches_fields()) fields_.look(on_port(content.outputs, port::main), plan().unseen);
  const stream_time time{.watermark = after.stream.watermark,
                         .idle = after.idle,
                         .scans = summary_of_scan(design(), after.position)};
  if (sizer_) sizer_->note_step(on_port(content.outputs, port::main).size(), bytes, now());
  publish({header, time, std::move(content.outputs)});
  reach(failpoint::origin_released);
  if (header.barrier) take_checkpoint(header, false, encode(after));
  if (std::exchange(published_chunks_, after.chunks) != after.chunks) {
    published_position_ = after.position;
    acknowledge();
  }
  return true;
}

/// A source that is opened anew hears it too, since it cannot tell whether its restored position is durable.
void source_task::acknowledge() {
  if (source_ && published_position_ && !is_copy()) source_->durable(*published_position_);
}

void source_task::keep_in_touch() {
  if (follower_) {
    const source_outlook own{replay_.empty() ? steps_ready() : 0, published_end_, log_is_over(0.5),
                             alignment_.stance_after(sealed_)};
    const bool forecasts = in_lockstep_ && own.stance.watermark != end_of_time;
    return follower_->tell(own, sealed_.chunks, forecasts ? &read_ahead_->ready() : nullptr);
  }
  leader_->open_through(durable(), log_delay());
  report_.end = leader_->end();
  if (const auto deadline = leader_->next_deadline(now(), router().time().wall_ms())) wake_at(*deadline);
}

void source_task::report_fields() {
  if (!watches_fields()) {
    if (std::exchange(report_.fields, {}) != field_report{}) fields_ = {};
    return;
  }
  const bool follows = !design().finite && design().reads.front() != "-";
  if (follows && read_ahead_->has_run_dry() && has_published_all()) fields_.note_pause();
  if (published_end_) fields_.note_end(report_.counts.out > 0);
  report_.fields = fields_.report();
}

bool source_task::has_published_all() const {
  return replay_.empty() && (staged_.empty() || staged_.back().content.after.chunks == published_chunks_);
}

bool source_task::has_room() const {
  // A slow consumer keeps its window small, so that barriers wait behind few steps.
  const std::size_t gathering =
      leader_ && design().repeatable && window() >= steps_in_group ? steps_in_group : 0;
  return staged_.size() < window() + gathering + (staged_bytes_ < most_window_bytes ? extra_steps_ : 0);
}

/// The leader opened the step on the word of an earlier attempt, whose chunk has yet to be read again.
bool source_task::awaits_chunk() const {
  return in_lockstep_ && follower_ && follower_->owes_chunk() && !sealed_.finished() &&
         read_ahead_->steps_ready() == 0;
}

std::size_t source_task::steps_ready() const {
  return std::max<std::size_t>(read_ahead_->steps_ready(), carried_ || turns_idle() ? 1 : 0);
}

}  // namespace meander
