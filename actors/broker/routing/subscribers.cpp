#include "actors/broker/routing/subscribers.hpp"

#include <algorithm>

namespace meander::overlay {
namespace {

using namespace std::chrono_literals;

/// How long a new subscription waits for the trees, before it asks the logs' owners where it starts.
constexpr duration marker_patience = 500ms;
constexpr duration progress_interval = 1s;
constexpr std::size_t notice_weight = 256;

}  // namespace

subscribers::subscribers(broker_context& context, store_client& store, advertiser& routes)
    : context_(context),
      store_(store),
      routes_(routes),
      activate_(context.timers, [this] { activate_ready(); }),
      progress_(context.timers, [this] { tell_progress(); }) {}

void subscribers::add(id name, selector wanted, std::optional<event_cursor> from, notice_sink sink,
                      refusal_sink refuse) {
  subscriber starter{
      wanted, std::move(sink), std::move(refuse), context_.new_id(), context_.timers.now(), from.has_value()};
  for (const auto& [log, cursor] : std::move(from).value_or(event_cursor{}))
    starter.places[log].cursor = cursor;
  starting_.emplace(starter.token, name);
  routes_.want(wanted);
  routes_.mark(starter.token);
  index_.add(name, std::move(wanted));
  all_.emplace(name, std::move(starter));
  activate_.soon();
}

void subscribers::grant(id name, std::size_t credit) {
  const auto found = all_.find(name);
  if (found == all_.end()) return;
  subscriber& reader = found->second;
  const bool was_spent = reader.credit <= 0;
  reader.credit += static_cast<std::int64_t>(credit);
  if (!was_spent || !reader.is_active) return;
  for (const auto& [log, source] : feeds_) catch_up(name, reader, log);
  if (!feeds_.empty()) progress_.within(progress_interval);
}

void subscribers::remove(id name) {
  const auto gone = all_.extract(name);
  if (!gone) return;
  for (const auto& [log, where] : gone.mapped().places) {
    if (where.is_level) feeds_.at(log).release();
    reads_.erase(where.read);
  }
  starting_.erase(gone.mapped().token);
  index_.remove(name);
  routes_.want_less();
}

void subscribers::for_each_selector(const std::function<void(const selector&)>& visit) const {
  for (const auto& [name, each] : all_) visit(each.wanted);
}

void subscribers::review() {
  if (all_.empty()) return;
  for (const auto& [log, record] : context_.logs) feed_of(log, record.owner, record.term);
  activate_.soon();
}

void subscribers::distrust(const source_set& sources) {
  if (all_.empty()) return;
  const std::uint64_t token = context_.new_id();
  routes_.mark(token);
  for (auto& [log, source] : feeds_) {
    const auto root = context_.map.find(source.owner());
    if (!root || sources.has(*root)) source.distrust(token);
  }
}

void subscribers::ask_again(log_id log) {
  const auto found = feeds_.find(log);
  if (found == feeds_.end()) return;
  found->second.ask_again();
  for (const auto& [read, asked] : reads_) {
    if (asked.log == log) send_read(all_.at(asked.reader), log);
  }
}

void subscribers::link_up(node_id peer) {
  for (const auto& [log, source] : feeds_) {
    if (source.owner() == peer) ask_again(log);
  }
}

void subscribers::receive(const event_range& range, parsed_batch& content) {
  if (all_.empty()) return;
  feed_of(range.log, context_.map.brokers()[range.source].id, range.term).receive(range, content);
}

void subscribers::receive(node_id from, const log_tail& news) {
  if (!context_.is_own_id(news.token) && !feeds_.contains(news.log)) return;
  feed_of(news.log, from, news.term).receive(news);
  if (!starting_.empty()) activate_.soon();
}

void subscribers::receive(const read_result& result) {
  const auto source = feeds_.find(result.log);
  if (source == feeds_.end() || source->second.receive(result)) return;
  const auto asked = reads_.find(result.id);
  if (asked == reads_.end() || asked->second.log != result.log) return;
  const id name = asked->second.reader;
  subscriber& reader = all_.at(name);
  place& where = reader.places[result.log];
  if (source->second.is_from_replaced_owner(result, where.cursor)) return;
  reads_.erase(std::exchange(where.read, 0));
  if (reader.credit > 0) serve_read(reader, result);
  source->second.note_tail(result.tail);
  catch_up(name, reader, result.log);
}

void subscribers::receive(const log_blocked& news) {
  if (const auto source = feeds_.find(news.log); source != feeds_.end()) source->second.note_tail(news.tail);
}

event_number subscribers::last_seen(log_id log) const {
  const auto source = feeds_.find(log);
  return source == feeds_.end() ? 0 : source->second.tail();
}

event_cursor subscribers::within_reach(id name, event_cursor cursor) const {
  const auto reader = all_.find(name);
  if (reader == all_.end() || !reader->second.is_active) return cursor;
  for (auto& [log, number] : cursor) {
    const auto where = reader->second.places.find(log);
    const event_number told = where == reader->second.places.end() ? 0 : where->second.cursor;
    number = std::min(number, std::max(told, last_seen(log)));
  }
  return cursor;
}

bool subscribers::is_at_rest() const {
  return starting_.empty() && reads_.empty() &&
         std::all_of(feeds_.begin(), feeds_.end(), [&](const auto& each) {
           return each.second.is_at_rest() || context_.is_stranded(each.first);
         });
}

void subscribers::report(broker_status& status) const {
  status.subscriptions = all_.size();
  status.delivered = delivered_;
}

void subscribers::take(log_id log, event_number after, event_number upto, parsed_batch& content) {
  std::vector<subscriber*> matched;
  const std::vector<value>& events = content.events();
  // One match tends to be followed by the same again.
  auto last = all_.end();
  for (std::uint32_t row = 0; row < events.size(); ++row) {
    if (content.batch()->number(row) <= after) continue;
    index_.match(events[row], found_);
    for (const id name : found_) {
      if (last == all_.end() || last->first != name) last = all_.find(name);
      if (last->second.rows.empty()) matched.push_back(&last->second);
      last->second.rows.push_back(row);
    }
  }
  for (subscriber* reader : matched) {
    std::vector<std::uint32_t> rows = std::exchange(reader->rows, {});
    if (!reader->is_active || !keeps_up(*reader, log, after)) continue;
    const event_number cursor = reader->places[log].cursor;
    rows.erase(rows.begin(), std::partition_point(rows.begin(), rows.end(), [&](std::uint32_t row) {
                 return content.batch()->number(row) <= cursor;
               }));
    if (!rows.empty()) tell(*reader, {log, content.batch(), std::move(rows), upto});
  }
  progress_.within(progress_interval);
}

void subscribers::miss(log_id log, event_number after, event_number upto) {
  for (auto& [name, reader] : all_) {
    if (!reader.is_active || !keeps_up(reader, log, after)) continue;
    reader.places[log].cursor = std::max(reader.places[log].cursor, after);
    tell_missed(reader, log, upto);
  }
}

feed& subscribers::feed_of(log_id log, node_id owner, std::uint64_t term) {
  const auto [found, is_new] = feeds_.try_emplace(log, context_, log, static_cast<feed_reader&>(*this));
  if (!found->second.learn_owner(owner, term)) return found->second;
  ask_again(log);
  // A log that was founded after a subscription began is wanted from its start.
  for (auto reader = all_.begin(); is_new && reader != all_.end(); ++reader) {
    if (reader->second.is_active) catch_up(reader->first, reader->second, log);
  }
  return found->second;
}

void subscribers::activate_ready() {
  if (starting_.empty() || !context_.is_informed()) return;
  std::uint64_t heard = UINT64_MAX;
  for (const auto& [log, record] : context_.logs) {
    const std::uint64_t token = feed_of(log, record.owner, record.term).heard_token();
    if (token < heard && !context_.is_stranded(log)) heard = token;
  }
  while (!starting_.empty() && starting_.begin()->first <= heard) {
    const id name = starting_.extract(starting_.begin()).mapped();
    check_start(name, all_.at(name));
  }
  if (starting_.empty()) return;
  const duration waited = context_.timers.now() - all_.at(starting_.begin()->second).added_at;
  for (auto& [log, source] : feeds_) {
    const bool has_tree = routes_.epoch() != 0 && context_.is_broker(source.owner());
    if (!has_tree || waited >= marker_patience) source.ask_for_tail(starting_.rbegin()->first);
  }
  if (waited < marker_patience) activate_.within(marker_patience - waited);
}

void subscribers::check_start(id name, subscriber& starter) {
  const auto beyond = std::ranges::find_if(starter.places, [&](const auto& each) {
    const auto source = feeds_.find(each.first);
    return source != feeds_.end() && source->second.heard_token() >= starter.token &&
           each.second.cursor > source->second.tail();
  });
  if (beyond == starter.places.end()) return activate(name, starter);
  // An owner that has been replaced lacks what its successor has, and only the store knows if it has been.
  const log_id log = beyond->first;
  store_.call(reading(keys::logs), [this, name, log, term = feeds_.at(log).heard_term(),
                                    tail = feeds_.at(log).tail()](const store_answer& answer) {
    const auto asker = all_.find(name);
    if (asker == all_.end()) return;
    const auto logs = directory_in(answer);
    if (!logs || !logs->contains(log) || logs->at(log).term != term) return activate(name, asker->second);
    asker->second.refuse({failure::kind::invalid, "the cursor is at event " +
                                                      std::to_string(asker->second.places[log].cursor) +
                                                      " of broker '" + logs->at(log).origin +
                                                      "', whose log ends at " + std::to_string(tail)});
    remove(name);
  });
}

void subscribers::activate(id name, subscriber& starter) {
  starter.is_active = true;
  for (const auto& [log, source] : feeds_) {
    if (!starter.is_resumed) starter.places[log].cursor = source.tail();
  }
  notice::subscribed news;
  for (const auto& [log, where] : starter.places) news.start.emplace(log, where.cursor);
  starter.sink(std::move(news), 0);
  for (const auto& [log, source] : feeds_) catch_up(name, starter, log);
}

void subscribers::catch_up(id name, subscriber& reader, log_id log) {
  place& where = reader.places[log];
  if (where.is_level || where.read != 0) return;
  feed& source = feeds_.at(log);
  where.is_level = source.admit(where.cursor, reader.token);
  if (where.is_level || reader.credit <= 0) return;
  where.read = context_.new_id();
  reads_[where.read] = {name, log};
  send_read(reader, log);
}

void subscribers::send_read(const subscriber& reader, log_id log) {
  const place& where = reader.places.at(log);
  const auto credit = static_cast<std::uint64_t>(std::max<std::int64_t>(reader.credit, 0));
  context_.send(feeds_.at(log).owner(), read_request{log, where.read, where.cursor, credit});
}

void subscribers::serve_read(subscriber& reader, const read_result& result) {
  tell_missed(reader, result.log, result.start);
  const event_number& cursor = reader.places[result.log].cursor;
  for (const logged_batch& entry : result.entries) {
    if (entry.is_gap() && entry.head.after > cursor)
      tell(reader, {.log = result.log, .upto = entry.head.after});
    if (entry.is_gap()) tell_missed(reader, result.log, entry.head.upto);
    parsed_batch content(entry.events);
    const std::vector<value>& events = content.events();
    std::vector<std::uint32_t> rows;
    for (std::uint32_t row = 0; row < events.size(); ++row) {
      if (entry.events->number(row) > cursor && reader.wanted.matches(events[row])) rows.push_back(row);
    }
    if (!rows.empty()) tell(reader, {result.log, entry.events, std::move(rows), entry.head.upto});
  }
  const event_number upto = result.entries.empty() ? 0 : result.entries.back().head.upto;
  if (upto > cursor) tell(reader, {.log = result.log, .upto = upto});
}

bool subscribers::keeps_up(subscriber& reader, log_id log, event_number after) {
  place& where = reader.places[log];
  if (where.is_level && reader.credit <= 0) {
    where = {.cursor = std::max(where.cursor, after)};
    feeds_.at(log).release();
  }
  return where.is_level;
}

void subscribers::tell(subscriber& reader, notice::events news) {
  // The whole batch stays in memory for as long as the notice does.
  const std::size_t weight =
      notice_weight +
      (news.batch ? news.batch->lines().size() + news.rows.size() * sizeof(std::uint32_t) : 0);
  reader.credit -= static_cast<std::int64_t>(weight);
  reader.places[news.log].cursor = news.upto;
  delivered_ += news.rows.size();
  reader.sink(std::move(news), weight);
}

void subscribers::tell_missed(subscriber& reader, log_id log, event_number upto) {
  event_number& cursor = reader.places[log].cursor;
  if (upto <= cursor) return;
  const auto record = context_.logs.find(log);
  const std::string origin = record == context_.logs.end() ? "" : record->second.origin;
  reader.credit -= static_cast<std::int64_t>(notice_weight);
  reader.sink(notice::missed{log, origin, std::exchange(cursor, upto), upto}, notice_weight);
}

void subscribers::tell_progress() {
  for (auto& [name, reader] : all_) {
    for (const auto& [log, where] : reader.places) {
      if (!where.is_level || reader.credit <= 0) continue;
      const event_number position = feeds_.at(log).position();
      if (position > where.cursor) tell(reader, {.log = log, .upto = position});
    }
  }
}

}  // namespace meander::overlay
