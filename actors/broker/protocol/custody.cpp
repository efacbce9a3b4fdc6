#include "actors/broker/protocol/custody.hpp"

#include <algorithm>

namespace meander::overlay {
namespace {

/// Who should own a log: its founder, or else its owner, or else another holder, whichever is first a broker.
node_id heir_of(const overlay_map& map, log_id log, const log_record& record) {
  if (record.is_held_by(log) && map.find(log)) return log;
  if (map.find(record.owner)) return record.owner;
  const auto holder = std::find_if(record.holders.begin(), record.holders.end(),
                                   [&](node_id each) { return map.find(each).has_value(); });
  return holder == record.holders.end() ? record.owner : *holder;
}

}  // namespace

custody::custody(broker_context& context, store_line& store, disk_line& disk,
                 std::map<log_id, log_copy> copies, log_listener& listener)
    : context_(context), store_(store), disk_(disk), listener_(listener), copies_(std::move(copies)) {}

void custody::start() {
  is_started_ = true;
  store_.watch(keys::logs, [this] {
    is_stale_ = true;
    if (!is_calling_) read_directory();
  });
}

void custody::review() {
  if (!is_started_) return;
  if (context_.is_informed()) {
    follow_directory();
    offer_spare_copies();
    call_back_askers();
  }
  sync_directory();
}

void custody::link_up(node_id peer) {
  for (const auto& [log, owner] : owned_) owner->copies().reopen(peer);
  offered_.clear();
}

void custody::receive(node_id from, append_request& request) {
  if (log_owner* owner = serving(request.log, from)) owner->receive(from, request);
}

void custody::receive(node_id from, const tail_request& request) {
  if (log_owner* owner = serving(request.log, from)) owner->receive(from, request);
}

void custody::receive(node_id from, const read_request& request) {
  log_owner* owner = serving(request.log, from);
  if (owner == nullptr) return;
  owner->receive(from, request, [this](std::uint64_t events) {
    ++reads_;
    read_events_ += events;
  });
}

void custody::receive(node_id from, copy_request& request) {
  log_copy& copy = copy_of(request.log);
  if (request.term < copy.term()) return;
  if (request.term > copy.term()) {
    owned_.erase(request.log);
    sessions_.erase(request.log);
    copy.fence(request.term, disk_.staged());
  }
  if (request.what == copy_request::kind::discard) {
    sessions_.erase(request.log);
    return copy.clear(disk_.staged());
  }
  if (request.what == copy_request::kind::open) sessions_[request.log] = {request.session, 0, copy.durable()};
  write_copy(from, request, copy);
}

void custody::receive(node_id from, const copy_done& done) {
  if (log_owner* owner = owner_of(done.log)) owner->copies().receive(from, done);
}

void custody::receive(node_id from, const spare_copy& offer) {
  log_owner* owner = owner_of(offer.log);
  if (owner != nullptr) owner->copies().receive(from, offer);
}

void custody::receive(node_id from, const mend_request& request) {
  const log_copy& copy = copy_of(request.log);
  auto [first, last] = copy.key_range(request.after, copy.end(), request.budget_bytes);
  disk_.scan(std::move(first), std::move(last), [this, from, log = request.log](disk_outcome& outcome) {
    if (auto entries = log_copy::entries_in(outcome))
      context_.send(from, mend_result{log, std::move(*entries)});
  });
}

void custody::receive(const mend_result& result) {
  for (const logged_batch& entry : result.entries) copy_of(result.log).mend(entry, disk_.staged());
}

std::vector<log_tail> custody::tails() const {
  std::vector<log_tail> served;
  for (const auto& [log, owner] : owned_) {
    if (owner->is_serving()) served.push_back({log, owner->term(), owner->tail()});
  }
  return served;
}

bool custody::is_at_rest() const {
  if (is_calling_ || is_stale_ || !context_.logs.contains(context_.self.id)) return false;
  return std::all_of(owned_.begin(), owned_.end(), [&](const auto& each) {
    return each.second->is_serving() && each.second->copies().is_settled() &&
           heir_of(context_.map, each.first, context_.logs.at(each.first)) == context_.self.id;
  });
}

void custody::report(broker_report& report) const {
  report.broker.log_reads = reads_;
  report.broker.log_read_events = read_events_;
  for (const log_tail& served : tails()) {
    const log_copy& copy = copies_.at(served.log);
    report.logs[served.log] = {
        .served = true, .start = copy.start(), .end = served.tail, .bytes = copy.bytes()};
  }
}

void custody::sync_directory() {
  if (is_calling_) return;
  if (is_stale_) return read_directory();
  if (!context_.is_informed()) return;
  log_directory changes;
  const bool claims = claim_logs(changes);
  for (const auto& [log, owner] : owned_) {
    log_record record = context_.logs.at(log);
    if (owner->copies().amend(record)) changes.emplace(log, std::move(record));
  }
  if (changes.empty()) return;
  changes.insert(context_.logs.begin(), context_.logs.end());
  write_directory(std::move(changes), claims);
}

void custody::read_directory() {
  is_stale_ = false;
  is_calling_ = true;
  store_.call_for_change(reading(keys::logs), [this](const store_answer& answer) {
    is_calling_ = false;
    context_.review.soon();
    if (context_.knows_logs && !answer.failed && revision_in(answer) == context_.logs_revision) return;
    auto logs = record_in<log_directory>(answer);
    is_stale_ = is_stale_ || !logs;
    if (!logs) return;
    context_.logs = std::move(*logs);
    context_.logs_revision = revision_in(answer);
    context_.knows_logs = true;
  });
}

void custody::write_directory(log_directory next, bool claims) {
  is_calling_ = true;
  store_call request = writing(keys::logs, context_.logs_revision, encode(next));
  store_.call_for_change(
      std::move(request), [this, next = std::move(next), claims](const store_answer& answer) {
        is_calling_ = false;
        context_.review.soon();
        is_stale_ = is_stale_ || answer.failed;
        if (answer.failed) return;
        context_.world.reach(claims ? failpoint::broker_log_claimed : failpoint::broker_holders_recorded);
        context_.logs = next;
        context_.logs_revision = answer.number;
      });
}

bool custody::claim_logs(log_directory& next) {
  const broker_card& self = context_.self;
  const auto claim = [&](log_id log, log_record record) {
    ++record.term;
    record.epoch = context_.map.epoch();
    record.owner = self.id;
    record.owner_boot = self.boot;
    next.emplace(log, std::move(record));
  };
  if (context_.own_index() && !context_.logs.contains(self.id)) {
    // Everyone has all of an empty log.
    log_record founded{.origin = self.name, .owner = self.id};
    founded.holders = wanted_holders(context_, self.id, founded);
    claim(self.id, std::move(founded));
  }
  for (const auto& [log, record] : context_.logs) {
    if (!record.is_held_by(self.id) || is_ours(record) || record.epoch > context_.map.epoch()) continue;
    if (heir_of(context_.map, log, record) == self.id || should_rescue(record)) claim(log, record);
  }
  return !next.empty();
}

/// A holder that has left the overlay steps in when no broker can.
bool custody::should_rescue(const log_record& record) {
  if (context_.reaches(record.owner) || context_.is_held_by_a_broker(record)) return false;
  // Two such holders that cannot reach each other would otherwise take turns as fast as the store allows.
  const instant due = std::max(context_.out_of_reach_since(record.owner), rescued_at_) + holder_patience;
  const instant now = context_.plans.now();
  if (now < due) context_.review.within(due - now);
  if (now >= due) rescued_at_ = now;
  return now >= due;
}

void custody::follow_directory() {
  std::erase_if(owned_,
                [&](const auto& each) { return context_.logs.at(each.first).term != each.second->term(); });
  for (const auto& [log, record] : context_.logs) {
    if (!is_ours(record) || copy_of(log).term() >= record.term) continue;
    sessions_.erase(log);
    copy_of(log).fence(record.term, disk_.staged());
    owned_[log] = std::make_unique<log_owner>(context_, store_, disk_, log, copy_of(log), listener_);
  }
  for (const auto& [log, owner] : owned_) owner->copies().review();
}

void custody::offer_spare_copies() {
  for (const auto& [log, copy] : copies_) {
    const auto record = context_.logs.find(log);
    if (copy.end() == 0 || record == context_.logs.end() || record->second.is_held_by(context_.self.id))
      continue;
    if (std::exchange(offered_[log], record->second.term) == record->second.term) continue;
    context_.send(record->second.owner, spare_copy{log});
  }
}

void custody::write_copy(node_id from, copy_request& request, log_copy& copy) {
  const auto found = sessions_.find(request.log);
  if (found == sessions_.end() || found->second.id != request.session) return;
  copy_session& session = found->second;
  // After a lost write the owner opens a new session.
  if (request.serial != session.serial) return;
  ++session.serial;
  if (request.base) copy.rebase(std::move(*request.base), disk_.staged());
  for (const logged_batch& entry : request.entries) {
    copy.put(entry, disk_.staged());
    session.matched = std::max(session.matched, entry.head.upto);
  }
  session.matched = std::max(session.matched, copy.start());
  copy.note_durable(std::min(request.durable, session.matched));
  const bool has_events = !request.entries.empty();
  disk_.when_synced([this, from, has_events, done = copy_done{request.log, session.id, session.matched}] {
    if (has_events) context_.world.reach(failpoint::broker_copied);
    context_.send(from, done);
  });
}

log_copy& custody::copy_of(log_id log) {
  return copies_.try_emplace(log, log).first->second;
}

log_owner* custody::owner_of(log_id log) const {
  const auto found = owned_.find(log);
  return found == owned_.end() ? nullptr : found->second.get();
}

log_owner* custody::serving(log_id log, node_id asker) {
  log_owner* owner = owner_of(log);
  if (owner != nullptr && owner->is_serving()) return owner;
  turned_away_[log].insert(asker);
  return nullptr;
}

void custody::call_back_askers() {
  std::erase_if(turned_away_, [&](const auto& each) {
    const log_owner* owner = owner_of(each.first);
    if (owner == nullptr || !owner->is_serving()) return false;
    for (const node_id asker : each.second) context_.send(asker, ask_again{each.first});
    return true;
  });
}

bool custody::is_ours(const log_record& record) const {
  return record.owner == context_.self.id && record.owner_boot == context_.self.boot;
}

}  // namespace meander::overlay
