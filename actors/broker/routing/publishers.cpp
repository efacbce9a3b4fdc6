#include "actors/broker/routing/publishers.hpp"

#include <algorithm>

namespace meander::overlay {
namespace {

/// Nodes that start together may publish before the first of them has joined.
constexpr duration first_broker_patience = std::chrono::seconds(2);
/// A log forgets a publisher that falls silent, so after a silence the store is asked, if it answers.
constexpr duration home_freshness = std::chrono::minutes(1);
constexpr std::size_t max_known_homes = 4096;

}  // namespace

publishers::publishers(broker_context& context, store_client& store, const registrar& membership)
    : context_(context), store_(store), membership_(membership) {}

void publishers::open(id name, const std::string& publisher, std::shared_ptr<publisher_end> end) {
  const auto shared = publisher.empty() ? channels_.find(unnamed_channel_) : channels_.end();
  if (shared != channels_.end() && (shared->second.home == 0 || shared->second.home == nearest_log())) {
    channel_of_[name] = shared->first;
    shared->second.ends.emplace(name, std::move(end));
    return;
  }
  // The old channel keeps its home, and so its name.
  if (shared != channels_.end()) ++unnamed_generation_;
  const std::uint64_t key = channel_of_[name] = context_.new_id();
  if (publisher.empty()) unnamed_channel_ = key;
  channel& way = channels_[key];
  way.ends.emplace(name, std::move(end));
  way.publisher =
      publisher.empty() ? unnamed_mark + std::to_string(context_.self.boot + unnamed_generation_) : publisher;
  way.opened_at = context_.timers.now();
  find_home(key, way);
}

void publishers::publish(id name, std::uint64_t first, std::uint64_t count, std::string lines) {
  const auto key = channel_of_.find(name);
  if (key == channel_of_.end()) return;
  channel& way = channels_.at(key->second);
  const std::uint64_t own_last = first + (count - 1);
  if (way.is_unnamed()) first = std::exchange(unnamed_sequence_, unnamed_sequence_ + count) + 1;
  way.queue.push_back({name, first, first + (count - 1), own_last, std::move(lines)});
  if (way.term != 0) send(key->second, way, way.queue.size() - 1);
}

void publishers::close(id name) {
  const auto key = channel_of_.extract(name);
  if (!key) return;
  channel& way = channels_.at(key.mapped());
  way.ends.erase(name);
  if (way.ends.empty()) return static_cast<void>(channels_.erase(key.mapped()));
  // Others' batches may be waiting at the log for one of these.
  const auto is_abandoned = [&](const pending_batch& each) { return each.publication == name; };
  if (std::erase_if(way.queue, is_abandoned) > 0) send_all(key.mapped(), way);
}

void publishers::review() {
  for (auto& [key, way] : channels_) {
    if (way.home == 0) find_home(key, way);
    // A log puts back the homes only of those who have published to it.
    if (way.home != 0 && !way.is_unnamed() && std::exchange(way.store_gaps, store_.gaps()) != store_.gaps())
      store_.call(writing(keys::publishers + way.publisher, 0, encode(way.home)), [](auto&) {});
    const auto record = context_.logs.find(way.home);
    if (record != context_.logs.end() && record->second.term != way.term) send_all(key, way);
  }
}

void publishers::ask_again(log_id log) {
  for (auto& [key, way] : channels_) {
    if (way.home == log) send_all(key, way);
    if (way.search) way.search->ask_again(log);
  }
}

void publishers::link_up(node_id peer) {
  for (auto& [key, way] : channels_) {
    if (way.term != 0 && context_.logs.at(way.home).owner == peer) send_all(key, way);
    if (way.search) way.search->link_up();
  }
}

void publishers::receive(const append_done& done) {
  const auto found = channels_.find(done.channel);
  if (found == channels_.end()) return;
  channel& way = found->second;
  for (; !way.queue.empty() && way.queue.front().last <= done.sequence; way.queue.pop_front()) {
    const pending_batch& batch = way.queue.front();
    const bool has_repeats = batch.last == done.sequence && !way.is_unnamed();
    way.ends.at(batch.publication)
        ->durable(batch.own_last, has_repeats ? done.repeats : 0, batch.lines.size());
  }
}

void publishers::receive(const home_answer& answer) {
  const auto way = channels_.find(answer.channel);
  if (way != channels_.end() && way->second.search) way->second.search->receive(answer);
}

void publishers::find_home(std::uint64_t key, channel& way) {
  if (way.is_calling || !context_.is_informed()) return;
  const auto known = known_homes_.find(way.publisher);
  if (known != known_homes_.end() && known->second.store_gaps == store_.gaps() &&
      context_.timers.now() - known->second.used_at < home_freshness) {
    return move_in(key, way, known->second.log);
  }
  if (way.search && !way.search->review()) return;
  log_id proposed = way.search ? way.search->found() : 0;
  if (proposed == 0) proposed = nearest_log();
  if (proposed != 0) {
    way.is_calling = !way.is_unnamed();
    if (way.is_calling) return settle_home(key, proposed);
    way.home = proposed;
    return send_all(key, way);
  }
  if (context_.map.size() > 0 || !membership_.head().operations.empty() || membership_.wish().joins) return;
  const duration left = way.opened_at + first_broker_patience - context_.timers.now();
  if (left > duration::zero()) return context_.review.within(left);
  way.is_calling = true;
  context_.timers.after({}, [this, key] {
    fail(key,
         {failure::kind::conflict, "the overlay has no broker; add one with `meander broker join NODE`"});
  });
}

void publishers::settle_home(std::uint64_t key, log_id proposed) {
  if (!channels_.contains(key)) return;
  const std::string name = keys::publishers + channels_.at(key).publisher;
  const auto conclude = [this, key, proposed](result<log_id> home) {
    const auto way = channels_.find(key);
    if (way == channels_.end()) return;
    const auto known = known_homes_.find(way->second.publisher);
    if (home.failed_as(failure::kind::unavailable) && known != known_homes_.end()) home = known->second.log;
    if (home.failed_as(failure::kind::unavailable) || home.failed_as(failure::kind::conflict)) {
      return context_.timers.after(retry_pause, [this, key, proposed] { settle_home(key, proposed); });
    }
    if (!home) return fail(key, home.error());
    move_in(key, way->second, *home);
  };
  store_.call(reading(name), [this, key, name, proposed, conclude](const store_answer& stored) {
    if (stored.failed || !stored.found.empty()) return conclude(record_in<log_id>(stored));
    const auto way = channels_.find(key);
    if (way == channels_.end()) return;
    if (!way->second.search) {
      way->second.search.emplace(context_, key, way->second.publisher);
      way->second.is_calling = false;
      return context_.review.soon();
    }
    store_.call(writing(name, 0, encode(proposed)), [proposed, conclude](const store_answer& written) {
      conclude(written.failed ? result<log_id>(*written.failed) : proposed);
    });
  });
}

void publishers::move_in(std::uint64_t key, channel& way, log_id home) {
  known_homes_[way.publisher] = {home, context_.timers.now(), store_.gaps()};
  way.search.reset();
  way.store_gaps = store_.gaps();
  if (known_homes_.size() > max_known_homes) {
    known_homes_.erase(
        std::ranges::min_element(known_homes_, {}, [](const auto& each) { return each.second.used_at; }));
  }
  way.home = home;
  send_all(key, way);
}

log_id publishers::nearest_log() const {
  const node_id self = context_.self.id;
  if (membership_.joins() && context_.logs.contains(self)) return self;
  if (membership_.joins() && context_.map.size() < max_brokers) return 0;
  std::vector<log_id> served;
  for (const broker_info& each : context_.map.brokers()) {
    if (context_.logs.contains(each.id) && context_.reaches(each.id)) served.push_back(each.id);
  }
  return served.empty() ? 0 : served[self / 2 % served.size()];
}

void publishers::send_all(std::uint64_t key, channel& way) {
  const auto record = context_.logs.find(way.home);
  if (record == context_.logs.end()) return;
  way.term = record->second.term;
  for (std::size_t index = 0; index < way.queue.size(); ++index) send(key, way, index);
}

void publishers::send(std::uint64_t key, const channel& way, std::size_t index) {
  const pending_batch& batch = way.queue[index];
  const std::uint64_t previous = index == 0 ? 0 : way.queue[index - 1].last;
  context_.send(context_.logs.at(way.home).owner,
                append_request{way.home, key, way.publisher, previous, batch.first, batch.lines});
}

void publishers::fail(std::uint64_t key, const failure& cause) {
  const auto failed = channels_.extract(key);
  if (!failed) return;
  for (const auto& [name, end] : failed.mapped().ends) {
    channel_of_.erase(name);
    end->fail(cause);
  }
}

}  // namespace meander::overlay
