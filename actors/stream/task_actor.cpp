#include "actors/stream/task_actor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "actors/protocol/leader.hpp"

namespace meander {
namespace {

/// Counts are only for show, so they wait. The rest of a report drives the controller, and does not.
constexpr duration counts_interval = std::chrono::milliseconds(100);

auto decisive_part(const task_report& report) {
  return std::tie(report.checkpoints, report.installed_epoch, report.end, report.waits_for, report.failed);
}

}  // namespace

task_actor::task_actor(task_setup setup)
    : actor(setup.node.post, setup.self), setup_(std::move(setup)), checkpointer_(plan(), self(), *this) {
  report_ = {.id = self().task, .attempt = plan().task(self().task).attempt, .step = plan().stable};
  if (!is_copy()) publisher_.emplace(setup_, *this);
}

void task_actor::open_log(origin_log::adopter adopt) {
  const std::string name = setup_.planned().log_name(self().task.index);
  if (is_copy()) {
    adopt_ = std::move(adopt);
    return send(local(role::log_keeper), msg::log_request{.log = name, .after = plan().stable});
  }
  log_.emplace(name, self().task, std::move(adopt), *this);
  log_->follow(plan());
}

bool task_actor::log_is_over(double share_of_bound) const {
  return log_ && static_cast<double>(log_->bytes()) >=
                     share_of_bound * static_cast<double>(setup_.node.bounds.origin_bytes);
}

void task_actor::publish(position output) {
  report_.step = output.header.step;
  if (is_copy()) return send({self().node, role::task, self().task}, msg::regenerated{std::move(output)});
  show_to_taps(on_port(output.outputs, port::main));
  publisher_->put(std::move(output));
  reach(failpoint::task_published);
}

void task_actor::take_checkpoint(step_number step, operation* state, std::string progress) {
  if (is_copy()) return;
  checkpointer_.begin(step);
  if (state != nullptr) state->save(checkpointer_);
  checkpointer_.finish(std::move(progress));
}

void task_actor::fail(failure cause) {
  if (report_.failed) return;
  report_.failed = cause;
  if (is_copy()) send({self().node, role::task, self().task}, msg::helper_failed{std::move(cause)});
}

void task_actor::receive(const address& from, message& content) {
  if (std::holds_alternative<msg::stop>(content)) return react(from, content);
  if (setup_.stop.stop_requested() || report_.failed) return;
  try {
    handle_message(from, content);
    if (restored_ && !report_.failed) advance();
    if (log_) watch_log();
  } catch (...) {
    fail(setup_.current_failure());
  }
  if (!is_copy()) report();
}

void task_actor::handle_message(const address& from, message& content) {
  if (publisher_ && publisher_->receive(from, content)) return;
  dispatch(
      content,  //
      [&](const msg::start&) { follow_plan(); },
      [&](const msg::plan_changed& news) {
        // Only a copy can fall behind the stable step, and its task is about to retire it.
        if (news.job->stable > report_.step) return;
        setup_.plan = news.job;
        follow_plan();
      },
      [&](const msg::resync& news) {
        checkpointer_.resync(news.node);
        if (log_) log_->resync(news.node);
      },
      [&](const msg::log_reply& reply) {
        if (log_) return log_->receive(from.node, reply);
        if (!adopt_) return;
        const auto adopted = reply.failed ? *reply.failed : std::exchange(adopt_, nullptr)(reply.entries);
        if (!adopted) fail(adopted.error());
      },
      [&](const msg::regenerate& order) { copy_limit_ = order.limit; },
      [&](const msg::tap& request) { taps_.receive(from, request, now()); },
      [&](msg::checkpoint_loaded& part) { loaded(std::move(part)); },
      [&](const msg::held& reply) {
        checkpointer_.receive(from.node, reply);
        // Starting again from the stable checkpoint mends our copy, or shows that none is whole.
        if (const auto& cause = checkpointer_.failed()) fail({failure::kind::unavailable, cause->message});
      });
  react(from, content);
}

void task_actor::follow_plan() {
  checkpointer_.follow(plan());
  if (log_) log_->follow(plan());
  if (publisher_) publisher_->follow_plan();
  if (!restored_) load_checkpoint();
}

void task_actor::load_checkpoint() {
  const group_range own = setup_.context().groups;
  needed_parts_.clear();
  if (const saved_component* saved = plan().saved_for(setup_.planned())) {
    std::copy_if(saved->parts.begin(), saved->parts.end(), std::back_inserter(needed_parts_),
                 [&](const checkpoint_ref& part) {
                   return part.groups.first < own.end && own.first < part.groups.end;
                 });
  }
  // Asked again with each plan, which may name holders that the last did not.
  for (const checkpoint_ref& part : needed_parts_) {
    if (!loaded_parts_.contains(part.manifest))
      send(local(role::checkpoint_keeper), msg::load_checkpoint{part, own});
  }
  if (needed_parts_.empty()) finish_restore();
}

void task_actor::loaded(msg::checkpoint_loaded part) {
  const bool is_needed =
      std::any_of(needed_parts_.begin(), needed_parts_.end(),
                  [&](const checkpoint_ref& each) { return each.manifest == part.part.manifest; });
  if (restored_ || !is_needed) return;
  if (part.failed) return fail(*part.failed);
  const piece_id manifest = part.part.manifest;
  loaded_parts_.emplace(manifest, std::move(part));
  if (loaded_parts_.size() == needed_parts_.size()) finish_restore();
}

void task_actor::finish_restore() {
  std::vector<msg::checkpoint_loaded> parts;
  for (auto& [manifest, part] : std::exchange(loaded_parts_, {})) {
    checkpointer_.adopt(part.content.chains);
    parts.push_back(std::move(part));
  }
  restore(std::move(parts));
  restored_ = true;
  reach(failpoint::task_restored);
}

void task_actor::watch_log() {
  const auto log_is = [&](std::string_view state) {
    return fmt::format("the log of '{}' is {}", setup_.component().name, state);
  };
  report_.installed_epoch = log_->installed_epoch();
  report_.waits_for.clear();
  if (const auto& cause = log_->failed()) {
    const bool may_pass = cause->what == failure::kind::unavailable;
    fail({cause->what, log_is(may_pass ? "unreadable: " : "damaged: ") + cause->message});
  } else if (const std::string unreadable = log_->unreadable_copy(); !unreadable.empty()) {
    report_.waits_for = log_is("damaged on one node, and no other has answered: ") + unreadable;
  } else if (log_is_over(1) || report_.step - plan().stable >= leader::max_unstable_steps) {
    report_.waits_for = log_is("full, and is trimmed at the next stable checkpoint");
  }
}

void task_actor::report() {
  report_.checkpoints = checkpointer_.complete();
  if (reported_ && decisive_part(*reported_) == decisive_part(report_)) {
    if (reported_->step == report_.step) return;
    if (now() < reported_at_ + counts_interval) return wake_at(reported_at_ + counts_interval);
  }
  reported_ = report_;
  reported_at_ = now();
  send(local(role::agent), report_);
}

}  // namespace meander
