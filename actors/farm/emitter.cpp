#include "actors/farm/emitter.hpp"

#include <algorithm>

#include <meander/context.hpp>
#include <meander/error.hpp>

namespace meander {
namespace {

/// Long enough to pay for its messages, and short enough to keep the workers level.
constexpr std::chrono::nanoseconds chunk_time = std::chrono::milliseconds(2);
constexpr std::size_t chunk_bytes = std::size_t{4} << 20;
/// The rest of an order's id is the attempt, so that ids rise when the head starts again.
constexpr unsigned order_bits = 40;

bool has_member(const std::vector<std::uint32_t>& team, std::uint32_t serial) {
  return std::ranges::count(team, serial) > 0;
}

step_output rejected_for(std::string reason) {
  return {.rejected = {{0, std::move(reason)}}};
}

}  // namespace

emitter::emitter(const address& self, task_context context, std::uint32_t attempt, collector& steps,
                 const clock& time, message_sender& out)
    : self_(self),
      operation_cache_(std::move(context), self.task.component),
      steps_(steps),
      time_(time),
      out_(out),
      last_order_(order_id{attempt} << order_bits) {}

void emitter::follow(const job_record& plan) {
  const component_plan& component = plan.components[self_.task.component];
  operations_ = component.operations;
  times_.resize(operations_.size());
  mean_times_.resize(operations_.size());
  if (std::exchange(operation_, component.operation) != component.operation) {
    largest_chunk_ = 1;
    has_fresh_times_ = false;
  }

  std::map<std::uint32_t, worker> before = std::exchange(workers_, {});
  for (const worker_plan& planned : component.workers) {
    if (planned.node == 0) continue;
    const bool is_known = workers_.insert(before.extract(planned.serial)).inserted;
    worker& each = workers_[planned.serial];
    each.where = {planned.node, role::worker, plan.id_of(self_.task.component, planned)};
    each.retiring = planned.retiring;
    if (!is_known) query_workers(each);
  }
  works_alone_ = component.degree() == 0;
  take_back_if([&](order_id, const order& given) {
    return std::ranges::any_of(given.team, [&](std::uint32_t serial) { return before.contains(serial); });
  });
}

void emitter::resync(node_id node) {
  for (const auto& [serial, each] : workers_) {
    if (each.where.node == node) query_workers(each);
  }
}

void emitter::link_down(node_id node) {
  for (auto& [serial, each] : workers_) {
    if (each.where.node != node) continue;
    each.reach = worker::contact::lost;
    take_back_if([lost = serial](order_id, const order& given) { return has_member(given.team, lost); });
  }
}

void emitter::receive(const address& from, msg::work& mail) {
  const std::uint32_t serial = from.task.serial;
  if (!workers_.contains(serial)) return;
  if (auto* chunk = std::get_if<msg::chunk_done>(&mail.content); chunk != nullptr) {
    if (orders_.contains(chunk->id)) take_chunk(chunk->id, *chunk);
  } else if (auto* part = std::get_if<msg::part_done>(&mail.content); part != nullptr) {
    if (!orders_.contains(part->id)) return;
    const std::vector<std::uint32_t>& team = orders_[part->id].team;
    take_part(part->id, static_cast<std::uint16_t>(std::ranges::find(team, serial) - team.begin()), *part);
  } else if (auto* partial = std::get_if<msg::partial_saved>(&mail.content); partial != nullptr) {
    if (!orders_.contains(partial->id)) return;
    const input_range& records = orders_[partial->id].records;
    steps_.step(records.step).partials[{records.rows.first + partial->row, partial->name}] =
        std::move(partial->bytes);
    out_.reach(failpoint::partial_saved);
  } else if (const auto* cause = std::get_if<msg::worker_failed>(&mail.content); cause != nullptr) {
    failed_ = {cause->what, cause->message};
  } else if (const auto* answer = std::get_if<msg::work_report>(&mail.content); answer != nullptr) {
    workers_[serial].reach = worker::contact::made;
    take_back_if([&](order_id id, const order& given) {
      const auto part = std::ranges::find(given.team, serial);
      return part != given.team.end() && id <= answer->through && std::ranges::count(answer->held, id) == 0 &&
             !given.results.contains(static_cast<std::uint16_t>(part - given.team.begin()));
    });
  }
}

void emitter::supply() {
  if (!orders_.empty() && orders_.begin()->second.operation != operation_) return;
  while (const auto some = steps_.waiting()) {
    if (works_alone_) {
      const collector::open_step& open = steps_.step(some->step);
      steps_.hand_out(*some);
      steps_.collect(*some, work_on(*operation_cache_.get(open.settings, operation_), open.work, some->rows));
    } else if (!(operations_[operation_].data_parallel ? scatter(*some) : emit_chunk(*some))) {
      return;
    }
  }
}

std::size_t emitter::window_of(const worker& whom) const {
  if (whom.queue_bytes >= most_window_bytes) return orders_for_each_worker;
  return orders_for_each_worker + whom.answers.extra_steps(whom.round_trip, time_.now());
}

void emitter::open_order(order given) {
  for (const std::uint32_t serial : given.team) {
    worker& member = workers_[serial];
    member.latest = last_order_;
    ++member.queue;
    member.queue_bytes += given.bytes;
    member.round_trip = nodes_.round_trip(member.where.node, given.begun);
  }
  orders_[last_order_] = std::move(given);
}

emitter::order emitter::close_order(order_id id) {
  order given = std::move(orders_.extract(id).mapped());
  for (const std::uint32_t serial : given.team) {
    const auto member = workers_.find(serial);
    if (member == workers_.end()) continue;
    --member->second.queue;
    member->second.queue_bytes -= given.bytes;
  }
  return given;
}

bool emitter::emit_chunk(input_range some) {
  // The shortest queue, and of those the worker that has waited longest.
  worker* chosen = nullptr;
  for (auto& [serial, each] : workers_) {
    if (each.retiring || each.reach != worker::contact::made || each.queue >= window_of(each)) continue;
    if (chosen == nullptr || std::pair(each.queue, each.latest) < std::pair(chosen->queue, chosen->latest))
      chosen = &each;
  }
  if (chosen == nullptr) return false;

  const collector::open_step& open = steps_.step(some.step);
  some.rows.end = some.rows.first + std::min(some.rows.size(), chunk_size(open.work));
  steps_.hand_out(some);
  order given{some, operation_, {chosen->where.task.serial}, time_.now(), chosen->queue == 0};

  msg::chunk_order chunk{++last_order_, open.work, some.rows};
  if (chosen->where.node != self_.node) {
    chunk.work = open.work.only(some.rows);
    chunk.rows = {0, some.rows.size()};
    chunk.bytes = encode_batch(chunk.work.input);
  }
  given.bytes = chunk.bytes.size();
  open_order(std::move(given));
  const auto end = open.partials.lower_bound({some.rows.end, ""});
  for (auto each = open.partials.lower_bound({some.rows.first, ""}); each != end; ++each)
    chunk.partials[{each->first.first - some.rows.first, each->first.second}] = each->second;
  out_.send<role::worker>(chosen->where, msg::work{std::move(chunk)});
  out_.reach(failpoint::farm_emitted);
  return true;
}

std::uint32_t emitter::chunk_size(const step_work& work) const {
  const auto by_time = chunk_time / std::max(times_[operation_].work, std::chrono::nanoseconds(1));
  const std::size_t by_bytes = chunk_bytes * work.input.size() / work.input.bytes();
  return static_cast<std::uint32_t>(
      std::clamp<std::size_t>(std::min<std::size_t>(by_time, by_bytes), 1, largest_chunk_));
}

bool emitter::scatter(input_range some) {
  std::vector<address> team;
  std::size_t window = 0;
  for (const auto& [serial, each] : workers_) {
    if (each.retiring) continue;
    if (each.reach == worker::contact::awaited) return false;
    if (each.reach != worker::contact::made) continue;
    team.push_back(each.where);
    window = std::max(window, window_of(each));
  }
  if (orders_.size() >= window) return false;

  collector::open_step& open = steps_.step(some.step);
  some.rows.end = some.rows.first + 1;
  steps_.hand_out(some);
  order given{some, operation_, {}, time_.now(), orders_.empty()};
  given.code = operation_cache_.get_data_parallel(open.settings, operation_);
  partial_view saved;
  saved.saved = &open.partials;
  saved.keep = [&](cause row, std::string name, std::string bytes) {
    open.partials[{row, std::move(name)}] = std::move(bytes);
  };
  try {
    given.scattered = given.code->scatter(open.work.input.rows, some.rows.first,
                                          static_cast<std::uint16_t>(team.size()), &saved);
  } catch (...) {
    steps_.collect(some, rejected_for(detail::rejection_reason()));
    return true;
  }
  const std::vector<std::shared_ptr<detail::record_part>> parts = std::exchange(given.scattered.parts, {});
  team.resize(parts.size());
  for (const address& member : team) given.team.push_back(member.task.serial);
  const std::uint32_t rounds = given.scattered.rounds;
  given.bytes = open.work.input.bytes() / open.work.input.size();
  ++last_order_;
  open_order(std::move(given));

  for (std::size_t index = 0; index < parts.size(); ++index) {
    msg::part_order part{last_order_, open_orders(), open.work.header.settings_aid, team, rounds};
    if (team[index].node == self_.node) {
      part.shared = parts[index];
    } else {
      parts[index]->encode(part.bytes);
    }
    out_.send<role::worker>(team[index], msg::work{std::move(part)});
  }
  out_.reach(failpoint::parts_scattered);
  return true;
}

void emitter::take_chunk(order_id id, msg::chunk_done& done) {
  const instant arrived = time_.now();
  order& given = orders_[id];
  if (!done.bytes.empty()) {
    const blueprint& design =
        steps_.step(given.records.step).settings->components[self_.task.component].blueprint;
    done.output.rows = (design.module ? design.module->results : design.output)->decode(done.bytes);
  }
  given.slowest_part = done.took;
  constexpr std::uint32_t most_rows = 1 << 20;
  largest_chunk_ = std::clamp(4 * given.records.rows.size(), largest_chunk_, most_rows);
  finish(id, std::move(done.output), arrived);
  out_.reach(failpoint::farm_collected);
}

void emitter::take_part(order_id id, std::uint16_t part, msg::part_done& done) {
  if (done.broken) return take_back_if([&](order_id each, const order&) { return each == id; });
  const instant arrived = time_.now();
  order& given = orders_[id];
  if (done.rejection) {
    const order dropped = close_order(id);
    steps_.collect(dropped.records, rejected_for(*done.rejection));
    return dismiss(dropped);
  }
  given.slowest_part = std::max(given.slowest_part, done.took);
  given.results[part] = std::move(done.result);
  if (given.results.size() < given.team.size()) return;

  std::vector<std::string> results;
  for (auto& [index, bytes] : given.results) results.push_back(std::move(bytes));
  step_output whole;
  try {
    whole.rows = given.code->gather(given.scattered, results);
  } catch (...) {
    whole = rejected_for(detail::rejection_reason());
  }
  finish(id, std::move(whole), arrived);
  out_.reach(failpoint::parts_gathered);
}

void emitter::finish(order_id id, step_output result, instant arrived) {
  const order given = close_order(id);
  for (const std::uint32_t serial : given.team) workers_[serial].answers.note_step(arrived);
  const auto each_of = [&](std::chrono::nanoseconds whole) { return whole / given.records.rows.size(); };
  const auto parts = static_cast<std::uint16_t>(given.team.size());
  const bool is_first = given.operation == operation_ && !std::exchange(has_fresh_times_, true);
  const auto update = [&](work_times& times, const auto& note) {
    if (is_first) times = {};
    if (std::exchange(times.parts, parts) != parts) times.work = {};
    note(times.work, each_of(given.slowest_part));
    note(times.collect, each_of(time_.now() - arrived));
    if (given.went_straight) note(times.emit, each_of(arrived - given.begun - given.slowest_part));
  };
  update(times_[given.operation], note_peak);
  update(mean_times_[given.operation], note_mean);

  workers_[given.team.front()].answered = arrived;
  auto& [taken, made] = workers_[given.team.front()].worked;
  taken += given.records.rows.size();
  made += result.rows ? result.rows->size() : 0;
  steps_.collect(given.records, std::move(result));
}

void emitter::take_back_if(const std::function<bool(order_id, const order&)>& is_lost) {
  for (const order_id id : open_orders()) {
    if (!is_lost(id, orders_[id])) continue;
    const order lost = close_order(id);
    steps_.take_back(lost.records);
    dismiss(lost);
  }
}

/// The other parts would wait for ever for the halos of one that has ended.
void emitter::dismiss(const order& dropped) {
  for (const std::uint32_t serial : dropped.team) {
    if (dropped.code && workers_.contains(serial)) query_workers(workers_[serial]);
  }
}

void emitter::query_workers(const worker& whom) {
  out_.send<role::worker>(whom.where, msg::work{msg::work_query{last_order_, open_orders()}});
}

std::vector<order_id> emitter::open_orders() const {
  std::vector<order_id> ids;
  ids.reserve(orders_.size());
  for (const auto& [id, given] : orders_) ids.push_back(id);
  return ids;
}

duration emitter::round_trip() const {
  duration longest{0};
  for (const auto& [serial, each] : workers_) longest = std::max(longest, each.round_trip);
  return longest;
}

bool emitter::retiring_are_done() const {
  return std::ranges::none_of(
      workers_, [&](const auto& each) { return each.second.retiring && each.second.queue > 0; });
}

input_set emitter::held() const {
  input_set records;
  for (const auto& [id, given] : orders_) records.add(given.records);
  return records;
}

operation_load emitter::load() const {
  operation_load own = load_of(operation_, workers_.size());
  const instant now = time_.now();
  for (const auto& [serial, each] : workers_) {
    work_queue& queue = own.queues.emplace_back(work_queue{now - each.answered});
    for (const auto& [id, given] : orders_) {
      if (given.team.front() == serial)
        queue.orders.push_back({given.records.rows.size(), now - given.begun});
    }
  }
  return own;
}

operation_load emitter::load_of(std::uint16_t operation, std::size_t workers) const {
  return {operations_[operation].data_parallel, workers, mean_times_[operation]};
}

std::uint16_t emitter::reachable() const {
  return static_cast<std::uint16_t>(std::ranges::count_if(workers_, [](const auto& each) {
    return !each.second.retiring && each.second.reach == worker::contact::made;
  }));
}

bool emitter::may_reach_workers() const {
  return std::ranges::any_of(workers_,
                             [](const auto& each) { return each.second.reach != worker::contact::lost; });
}

void emitter::describe(module_report& report) const {
  report.times = times_;
  report.worked.clear();
  for (const auto& [serial, each] : workers_) report.worked[serial] = each.worked;
}

}  // namespace meander
