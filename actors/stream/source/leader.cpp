#include "actors/stream/source/leader.hpp"

#include <algorithm>

#include "actors/stream/exchange/inbox.hpp"
#include "actors/stream/source/pace.hpp"

namespace meander {

leader::leader(const job_graph& graph, const job_record& plan, timestamp clock, instant now,
               message_sender& out)
    : out_(out),
      interval_(graph.checkpoint_interval),
      lockstep_(in_lockstep(graph)),
      first_step_(plan.first_step),
      stable_(plan.stable),
      sealed_(plan.stable),
      clock_(clock),
      barrier_request_(plan.stable_barrier_request),
      settings_(plan.settings_aid),
      last_barrier_(now) {
  for_each_task(plan, [&](const task_id& id, const component_plan& component, const task_plan&) {
    if (component.structure == structure::source && id.component != 0) followers_[id].news.sealed = stable_;
    if (component.structure != structure::source && component.branch == 0 &&
        graph.components[id.component].blueprint.event_time)
      spooling_.insert(id.component);
  });
}

void leader::follow(const job_record& plan) {
  stable_ = plan.stable;
  stopping_ = plan.phase == job_phase::stopping;
  wanted_barrier_request_ = plan.barrier_request;
  const bool amends = plan.adapting && plan.adapting->committed() && plan.adapting->amended;
  wanted_settings_ = amends ? plan.adapting->aid : plan.settings_aid;
  std::erase_if(step_requests_, [&](const auto& each) { return plan.has_retired(each.first); });
  holding_tasks_.clear();
  for_each_task(plan, [&](const task_id& id, const component_plan& component, const task_plan& task) {
    if ((component.closes_loop || spooling_.contains(id.component)) && !task.standby)
      holding_tasks_.emplace_back(id, task.share);
  });
  while (!headers_.empty() && headers_.front().step <= stable_) headers_.pop_front();
  while (!barriers_.empty() && barriers_.front() <= stable_) barriers_.pop_front();
}

void leader::receive(const address& from, const msg::follow& news) {
  const auto found = followers_.find(from.task);
  if (found == followers_.end() || news.attempt < found->second.news.attempt) return;
  follower& other = found->second;
  if (news.anew || other.where != from) other.next_to_open = news.sealed + 1;
  other.where = from;
  other.news = news;
  auto& forecast = other.forecast;
  if (news.anew) forecast.clear();
  std::uint64_t chunks = news.chunks_read() - news.forecast.size();
  forecast.erase(forecast.upper_bound(chunks), forecast.end());
  for (const timestamp watermark : news.forecast) forecast[++chunks] = watermark;
  forecast.erase(forecast.begin(), forecast.upper_bound(news.chunks));
}

void leader::receive(const address& from, const msg::step_request& asked) {
  msg::step_request& known = step_requests_[from.task];
  const msg::step_request before = std::exchange(known, asked);
  // What an earlier attempt said of a later step still holds.
  if (before.settled > asked.settled)
    std::tie(known.settled, known.needs_through) = std::tie(before.settled, before.needs_through);
}

std::optional<step_header> leader::decide(const source_outlook& own, step_number extra_steps, instant now,
                                          timestamp wall_ms) const {
  if (end_) return std::nullopt;
  step_header next{.step = sealed_ + 1,
                   .clock = clock_,
                   .barrier = true,
                   .blank = true,
                   .barrier_request = barrier_request_,
                   .settings_aid = settings_};
  // The first step holds no choice, so that each attempt can seal it afresh.
  if (next.step == first_step_) return next;
  if (stable_ < first_step_) return std::nullopt;
  next.clock = std::max(clock_, wall_ms);
  next.barrier_request = std::max(barrier_request_, wanted_barrier_request_);
  next.settings_aid = std::max(settings_, wanted_settings_);

  bool all_finished = true;
  bool all_have_input = true;
  bool log_half_full = sealed_ - stable_ >= max_unstable_steps / 2;
  std::optional<timestamp> least_need;
  const auto consider = [&](const source_outlook& source) {
    next.horizon = std::min(next.horizon, source.stance.watermark);
    all_finished = all_finished && source.finished;
    all_have_input = all_have_input && (source.steps_ready > 0 || source.finished);
    log_half_full = log_half_full || source.log_half_full;
    if (source.steps_ready > 0) least_need = std::min(least_need.value_or(end_of_time), source.stance.needs);
  };
  consider(own);
  for (const auto& [id, other] : followers_) {
    if (next.step > other.news.sealed + inbox::max_window + extra_steps) return std::nullopt;
    consider(outlook_of(other));
  }
  const bool any_has_input = least_need && *least_need <= next.horizon;
  bool holds_back = sealed_ - stable_ >= max_unstable_steps;
  for (const auto& [id, asked] : step_requests_) {
    log_half_full = log_half_full || asked.barrier;
    holds_back = holds_back || asked.no_input;
  }
  const backlog held = held_records();
  next.last = all_finished && held == backlog::none;
  if (next.last || stopping_ || next.barrier_request != barrier_request_) return next;

  const bool barrier_is_due = now - last_barrier_ >= interval_ || (log_half_full && barriers_.empty());
  // In lockstep, held records ride on the sources' steps for as long as there are any.
  const bool has_input = (any_has_input && (all_have_input || !lockstep_)) ||
                         (held == backlog::some && (all_finished || !lockstep_));
  if (!holds_back && (has_input || next_wake() <= next.clock)) {
    next.blank = !has_input;
    next.barrier = barrier_is_due && barriers_.size() < max_unstable_barriers;
    return next;
  }
  return barrier_is_due && may_barrier() ? std::optional(next) : std::nullopt;
}

void leader::sealed(const step_header& header, bool replayed, instant now) {
  if (header.barrier) last_barrier_ = now;
  // What was replayed once must not be replayed again after the next crash, so a barrier is due at once.
  if (replayed) last_barrier_ = now - interval_;
  sealed_ = header.step;
  clock_ = header.clock;
  barrier_request_ = header.barrier_request;
  settings_ = header.settings_aid;
  headers_.push_back(header);
  unmarked_steps_ = !header.barrier;
  if (header.barrier) barriers_.push_back(header.step);
  for (auto& [id, asked] : step_requests_) {
    if (!replayed && asked.wake_at <= header.clock) asked.wake_at = end_of_time;
  }
  if (header.last || (stopping_ && !replayed && header.step != first_step_))
    end_ = {header.step, header.last};
}

void leader::open_through(step_number durable, duration log_delay) {
  for (auto& [id, other] : followers_) {
    if (other.where.node == 0) continue;
    step_number& next = other.next_to_open;
    for (next = std::max(next, stable_ + 1); next <= std::min(durable, sealed_); ++next) {
      out_.send<role::task>(other.where, msg::open_step{headers_[next - stable_ - 1], log_delay});
    }
  }
}

std::optional<instant> leader::next_deadline(instant now, timestamp wall_ms) const {
  std::optional<instant> deadline;
  if (may_barrier() && last_barrier_ + interval_ > now) deadline = last_barrier_ + interval_;
  if (const timestamp wake = next_wake(); wake != end_of_time && wake > wall_ms) {
    // The wall clock can be set, so a long wait is made in parts.
    const instant at = now + std::chrono::milliseconds(std::min<timestamp>(wake - wall_ms, 10'000));
    deadline = std::min(deadline.value_or(at), at);
  }
  return deadline;
}

duration leader::round_trip() const {
  duration longest{0};
  for (const auto& [id, other] : followers_) longest = std::max(longest, other.news.round_trip);
  return longest;
}

source_outlook leader::outlook_of(const follower& other) const {
  const msg::follow& news = other.news;
  source_outlook then{news.wants - std::min(news.wants, sealed_), news.finished, news.wants_barrier,
                      news.stance};
  if (!lockstep_ || news.stance.watermark == end_of_time) return then;

  // In lockstep the horizon decides which chunks meet, so it must not depend on how fast news travels. The
  // leader works out which chunks the follower puts into the steps that it has yet to report.
  const source_outlook unknown{.log_half_full = news.wants_barrier, .stance = {no_time}};
  if (news.sealed < stable_ || news.sealed > sealed_) return unknown;
  std::uint64_t chunks = news.chunks;
  for (step_number step = news.sealed + 1; step <= sealed_; ++step) {
    const step_header& header = headers_[step - stable_ - 1];
    if (header.blank || then.stance.needs > header.horizon) continue;
    const auto next = other.forecast.find(++chunks);
    if (next == other.forecast.end()) return unknown;
    then.stance = {next->second, next->second};
  }
  then.steps_ready = other.forecast.count(chunks + 1);
  return then;
}

leader::backlog leader::held_records() const {
  // Of a share's redundant copies, the first to speak speaks for all.
  std::map<std::pair<std::uint16_t, share>, bool> heard;
  bool needs_step = false;
  for (const auto& [id, part] : holding_tasks_) {
    const auto asked = step_requests_.find(id);
    const bool is_current = asked != step_requests_.end() && asked->second.settled == sealed_;
    heard[{id.component, part}] |= is_current;
    needs_step = needs_step || (asked != step_requests_.end() && asked->second.needs_through > sealed_);
  }
  if (needs_step) return backlog::some;
  return std::ranges::all_of(heard, [](const auto& each) { return each.second; }) ? backlog::none
                                                                                  : backlog::unknown;
}

timestamp leader::next_wake() const {
  timestamp earliest = end_of_time;
  for (const auto& [id, asked] : step_requests_) earliest = std::min(earliest, asked.wake_at);
  return earliest;
}

}  // namespace meander
