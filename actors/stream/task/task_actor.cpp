#include "actors/stream/task/task_actor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/error.hpp>
#include <meander/time.hpp>

#include "actors/engine/plan/amendment.hpp"
#include "actors/runtime/ping.hpp"

namespace meander {
namespace {

/// Whether the watermark that `maker` makes is part of the one that `taker` gets.
bool watermark_reaches(const job_graph& graph, std::uint16_t maker, std::uint16_t taker) {
  std::vector<bool> takes(graph.components.size());
  const auto carries = [&](graph_input in) {
    return in.component == maker ||
           (takes[in.component] && !graph.components[in.component].blueprint.event_time);
  };
  for (std::size_t index = maker + 1U; index <= taker; ++index)
    takes[index] = std::ranges::any_of(graph.components[index].inputs, carries);
  return takes[taker];
}

/// The time to which a change of the plan's adaptation sets a watermark back. Where `watermark` is a
/// plug-in's own option, it is part of the amended description, or is being removed.
std::optional<timestamp> set_back_by(const job_record& plan, const change& proposed) {
  if (proposed.what != change::kind::set || !proposed.settings["watermark"]) return std::nullopt;
  const job_description& amended = plan.adapting->amended ? *plan.adapting->amended : plan.description;
  if (amended.root["components"][proposed.component]["watermark"]) return std::nullopt;
  return watermark_in(proposed.settings);
}

void check_set_back(const task_setup& setup, timestamp time, std::optional<timestamp> watermark) {
  if (!setup.component().blueprint.event_time || !setup.component().has_live_input)
    throw job_error("a watermark is set back at the component that gives live input its `time`");
  if (watermark && time > *watermark)
    throw job_error("a watermark can only be set back, and this one is at " + format_time(*watermark));
  // One that has restarted may just be yet to replay its records.
  if (!watermark && setup.task().restarts == 0) throw job_error("it has no watermark to set back");
}

/// A watermark cannot follow another field. For a plug-in without event time, `time`
/// is an option like any other.
void check_event_time(const task_setup& setup, const change& proposed) {
  if (proposed.what != change::kind::set || !setup.amended) return;
  const bool has_event_time = setup.component().blueprint.event_time ||
                              setup.amended->components[setup.self.task.component].blueprint.event_time;
  if (!has_event_time || std::ranges::count(proposed.settings.entries(), "time", &options::name) == 0) return;
  throw job_error(
      "'time' cannot be set while the job runs; stop the job, edit it and use 'meander submit --resume'");
}

}  // namespace

task_actor::task_actor(task_setup setup)
    : actor(setup.node.router, setup.self), setup_(std::move(setup)), checkpointer_(plan(), self(), *this) {
  report_ = {.id = self().task, .attempt = plan().task(self().task).attempt, .step = plan().stable};
  if (!is_copy()) publisher_.emplace(setup_, *this);
}

void task_actor::open_log(origin_log::adopter adopt) {
  const std::string name = setup_.planned().log_name(setup_.task());
  if (is_copy()) {
    adopt_ = std::move(adopt);
    return tell<role::log_replica>(msg::log_request{.log = name, .after = plan().stable});
  }
  log_.emplace(name, self().task, std::move(adopt), *this);
  log_->follow(plan());
}

bool task_actor::log_is_over(double share_of_bound) const {
  return log_ && static_cast<double>(log_->bytes()) >=
                     share_of_bound * static_cast<double>(setup_.node.bounds.origin_bytes);
}

std::shared_ptr<const job_graph> task_actor::switch_settings(const step_header& header) {
  if (header.settings_aid <= settings_aid_) return nullptr;
  // No step names an adaptation before every task has voted on it.
  if (!setup_.amended)
    throw unavailable("it has not heard of the options for step " + std::to_string(header.step));
  settings_aid_ = header.settings_aid;
  reach(failpoint::adaptation_applied);
  return std::exchange(settings_, setup_.amended);
}

task_actor::set_back task_actor::set_back_at(const step_header& header) const {
  set_back lowest;
  if (header.settings_aid <= settings_aid_ || !plan().adapting) return lowest;
  for (const change& each : plan().adapting->changes) {
    const auto time = set_back_by(plan(), each);
    const auto maker = plan().number_of(each.component);
    if (!time || !maker) continue;
    if (*maker == self().task.component) lowest.own = std::min(lowest.own, *time);
    if (watermark_reaches(*setup_.graph, *maker, self().task.component))
      lowest.input = std::min(lowest.input, *time);
  }
  return lowest;
}

void task_actor::report_watermark(timestamp watermark) {
  const bool is_a_time = watermark != no_time && watermark != end_of_time;
  report_.time.watermark = is_a_time ? std::optional(watermark) : std::nullopt;
}

void task_actor::publish(position output, const letter_groups& groups) {
  const bool ends_step = !output.extent.until;
  output.extent.from = std::exchange(put_until_, output.extent.until.value_or(lineage_key{}));
  output.time.emitted = has_emitted_ || !on_port(output.outputs, port::main).empty();
  has_emitted_ = output.time.emitted && !ends_step;
  if (!ends_step) ++fragments_put_;
  output.time.busy = output.time.busy || output.time.emitted;
  report_.step = output.header.step;
  if (is_copy())
    return send<role::task>({self().node, role::task, self().task}, msg::regenerated{std::move(output)});
  rejects_.take(output.outputs, groups, component(), settings_->max_rejects);
  if (ends_step) report_watermark(output.time.watermark);
  if (const batch& timed = on_port(output.outputs, port::main); component().max_ahead && !timed.empty()) {
    for (const timestamp time : timed.lineage->times) {
      if (time > output.header.clock + component().max_ahead->count()) report_.time.too_far_ahead = time;
    }
  }
  if (ends_step) report_.pause = std::max(report_.pause, pauses_.note_step(plan(), output.header, now()));
  meter_.note_output(output);
  show_to_taps(on_port(output.outputs, port::main));
  if (log_) rate_.note_step(now());
  publisher_->put(std::move(output), input_transit() + log_delay_);
  reach(ends_step ? failpoint::task_published : failpoint::fragment_published);
}

void task_actor::take_checkpoint(const step_header& header, bool has_state, std::string progress,
                                 std::vector<control_event> events) {
  if (is_copy()) return;
  checkpointer_.begin(header.step);
  rejects_.save(checkpointer_);
  checkpoint_report notes{.barrier_request = header.barrier_request,
                          .settings_aid = header.settings_aid,
                          .events = std::move(events),
                          .counts = report_.counts,
                          .kept_rejects = rejects_.count()};
  if (!has_state) return checkpointer_.finish(std::move(progress), std::move(notes));
  saving_.emplace(std::move(progress), std::move(notes));
}

bool task_actor::continue_checkpoint(operation& state, duration allowance) {
  if (!saving_) return true;
  for (const instant begun = now(); !state.save_some(checkpointer_, setup_.node.bounds.save_slice_bytes);) {
    if (now() - begun >= allowance) return false;
  }
  auto [progress, notes] = *std::exchange(saving_, std::nullopt);
  notes.output_seal = state.output_seal();
  checkpointer_.finish(std::move(progress), std::move(notes));
  return true;
}

void task_actor::fail(failure cause) {
  if (report_.failed) return;
  report_.failed = cause;
  if (is_copy()) send<role::task>({self().node, role::task, self().task}, msg::down{std::move(cause)});
}

void task_actor::receive(const address& from, message& content) {
  if (content.is<msg::stop>()) return react(from, content);
  if (setup_.stop.stop_requested() || report_.failed) return;
  meter_.begin(content);
  try {
    handle_message(from, content);
    if (report_.is_restored && !is_copy()) vote();
    if (report_.is_restored && !report_.failed) advance();
    if (log_) watch_log();
  } catch (...) {
    fail(setup_.current_failure());
  }
  if (!is_copy()) report();
  meter_.end(report_.step >= limit(), is_resting());
}

void task_actor::handle_message(const address& from, message& content) {
  if (publisher_ && publisher_->receive(from, content)) return;
  dispatch<task_parts::common>(
      content,  //
      [&](const msg::start&) { follow_plan(); },
      [&](const msg::plan_changed& news) {
        // Only a copy can fall behind the stable step, and its task is about to retire it.
        if (news.job->stable > report_.step) return;
        setup_.plan = news.job;
        setup_.graph = news.graph;
        setup_.amended = news.amended;
        follow_plan();
      },
      [&](const msg::resync& news) {
        checkpointer_.resync(news.node);
        if (log_) log_->resync(news.node);
      },
      [&](const msg::ping& echo) { nodes_.note_round_trip(from.node, echo.round_trip); },
      [&](const msg::log_reply& reply) {
        if (reply.ack) time_log(from.node, reply.sync_time);
        if (log_) return log_->receive(from.node, reply);
        if (!adopt_) return;
        const auto adopted = reply.failed ? *reply.failed : std::exchange(adopt_, nullptr)(reply.entries);
        if (!adopted) fail(adopted.error());
      },
      [&](const msg::inquiry&) {
        if (!report_.is_restored) return;
        meter_.answer({report_.attempt, report_.counts.in, report_.counts.out, report_.step,
                       checkpointer_.bytes(), component().rate.value_or(0)});
      },
      [&](const msg::regenerate& order) { copy_allowed_ = order; },
      [&](const msg::tap& request) { taps_.receive(from, request, now()); },
      [&](const msg::input_checked& reply) { input_check_.receive(from, reply); },
      [&](const msg::down& news) { input_check_.receive(from, {.misfit = news.cause.message}); },
      [&](msg::checkpoint_loaded& slice) { loaded(std::move(slice)); },
      [&](const msg::held& reply) {
        checkpointer_.receive(from.node, reply);
        // Starting again from the stable checkpoint mends our copy, or shows that none is whole.
        if (const auto& cause = checkpointer_.failed()) fail({failure::kind::unavailable, cause->message});
      });
  react(from, content);
}

void task_actor::follow_plan() {
  pauses_.follow(plan());
  checkpointer_.follow(plan());
  if (log_) log_->follow(plan());
  if (publisher_) publisher_->follow_plan();
  if (report_.is_restored) return;
  loader_.follow(plan());
  if (loader_.is_done()) finish_restore();
}

void task_actor::loaded(msg::checkpoint_loaded slice) {
  const result<bool> is_next = loader_.receive(slice);
  if (!is_next) return fail(is_next.error());
  if (!*is_next) return;
  checkpointer_.adopt(std::move(slice.content.chains));
  for (const segment& link : slice.segments) {
    if (link.id.group < key_group_count || link.id.group == spool_notes_chain) {
      restore_segment(link);
    } else {
      rejects_.restore(link);
    }
  }
  if (loader_.is_done()) finish_restore();
}

void task_actor::finish_restore() {
  restore(loader_.take_notes());
  report_.is_restored = true;
  meter_.start(report_.counts.in, report_.counts.out);
  reach(failpoint::task_restored);
}

void task_actor::vote() {
  const auto& adapting = plan().adapting;
  if (!adapting) report_.adapting.fields.clear();
  if (!adapting || adapting->aid == report_.adapting.aid) return;
  std::optional<msg::input_checked> checked = input_check_.verdict(setup_);
  if (!checked) return;
  report_.adapting = {.aid = adapting->aid, .restored = true};
  report_.pause = {};
  if (adapting->now != adaptation::stage::preparing) return;
  try {
    for (const change& each : adapting->changes) {
      if (each.component != setup_.planned().name) continue;
      if (const auto time = set_back_by(plan(), each)) check_set_back(setup_, *time, report_.time.watermark);
      check_event_time(setup_, each);
      check_change(each);
    }
    if (setup_.amended) check_amendment(*setup_.amended);
    report_.adapting.refusal = std::move(checked->misfit);
    report_.adapting.fields = checked->fields.empty() ? loaded_fields() : std::move(checked->fields);
  } catch (...) {
    report_.adapting.refusal = setup_.current_failure().message;
  }
  reach(failpoint::adaptation_voted);
}

void task_actor::time_log(node_id replica, duration sync_time) {
  nodes_.note_sync(replica, sync_time);
  duration slowest{0};
  for (const node_id each : setup_.task().replica_nodes)
    slowest = std::max(slowest, nodes_.round_trip(each, now()) + nodes_.sync_time(each));
  // A step may have to wait for the write before its own.
  log_delay_ = 2 * slowest;
}

void task_actor::watch_log() {
  const auto log_is = [&](std::string_view state) {
    return fmt::format("the log of '{}' is {}", setup_.component().name, state);
  };
  report_.installed_epoch = log_->installed_epoch();
  report_.log_awaits = log_->awaited();
  report_.doubts_log = log_->is_in_doubt();
  report_.waits_for.clear();
  if (const auto& cause = log_->failed()) {
    const bool may_pass = cause->what == failure::kind::unavailable;
    const bool is_short = cause->what == failure::kind::missing;
    fail({cause->what, log_is(may_pass   ? "unreadable: "
                              : is_short ? "too short: "
                                         : "damaged: ") +
                           cause->message});
  } else if (const std::string unreadable = log_->unreadable_copy(); !unreadable.empty()) {
    report_.waits_for = log_is("damaged on one node, and no other has answered: ") + unreadable;
  } else if (log_is_over(1) || report_.step - plan().stable >= max_unstable_steps) {
    report_.waits_for = log_is("full, and is trimmed at the next stable checkpoint");
  }
}

void task_actor::report() {
  report_.checkpoints = checkpointer_.complete();
  report_.checkpoints.erase(report_.checkpoints.upper_bound(vouches_through()), report_.checkpoints.end());
  if (auto first = report_.checkpoints.extract(0))
    report_.adapting.first_checkpoint = std::move(first.mapped());
  if (const auto due = reporter_.offer(report_, now())) wake_at(*due);
}

}  // namespace meander
