#include "actors/broker/log/log_ownership.hpp"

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

log_ownership::log_ownership(broker_context& context, store_client& store, disk_queue& disk,
                             std::map<log_id, log_copy> copies, log_directory remembered,
                             log_listener& listener)
    : context_(context),
      store_(store),
      disk_(disk),
      listener_(listener),
      holder_(context, store, disk, std::move(copies)),
      directory_(context, store, disk, std::move(remembered),
                 std::bind_front(&log_ownership::record_changed, this)) {}

void log_ownership::review() {
  if (context_.is_informed()) {
    follow_directory();
    holder_.review();
    call_back_askers();
  }
  directory_.review();
  if (context_.is_informed() && directory_.is_current()) write_changes();
}

void log_ownership::link_up(node_id peer) {
  for (const auto& [log, owner] : owned_) owner->copies().reopen(peer);
  for (const auto& [log, recovery] : recovering_) recovery->link_changed(peer);
  holder_.link_up();
}

void log_ownership::link_down(node_id peer) {
  for (const auto& [log, recovery] : recovering_) recovery->link_changed(peer);
  holder_.link_down(peer);
}

void log_ownership::receive(node_id from, append_request& request) {
  if (log_owner* owner = serving(request.log, from)) owner->receive(from, request);
}

void log_ownership::receive(node_id from, const tail_request& request) {
  if (log_owner* owner = serving(request.log, from)) owner->receive(from, request);
}

void log_ownership::receive(node_id from, const read_request& request) {
  log_owner* owner = serving(request.log, from);
  if (owner == nullptr) return;
  owner->receive(from, request, [this](std::uint64_t events) {
    ++reads_;
    read_events_ += events;
  });
}

void log_ownership::receive(node_id from, const home_query& query) {
  if (log_owner* owner = serving(query.log, from)) owner->receive(from, query);
}

void log_ownership::receive(node_id from, copy_request& request) {
  if (request.record) directory_.learn(request.log, *request.record);
  holder_.receive(from, request);
}

void log_ownership::receive(node_id from, const copy_done& done) {
  if (log_owner* owner = owner_of(done.log)) owner->copies().receive(from, done);
}

void log_ownership::receive(node_id from, const spare_copy& offer) {
  log_owner* owner = owner_of(offer.log);
  if (owner != nullptr) owner->copies().receive(from, offer);
}

void log_ownership::receive(node_id from, const copy_query& query, event_number seen) {
  directory_.learn(query.log, query.record);
  holder_.receive(from, query, seen);
}

void log_ownership::receive(node_id from, const copy_state& state) {
  if (state.record) directory_.learn(state.log, *state.record);
  if (log_recovery* recovery = recovery_of(state.log)) recovery->receive(from, state);
}

void log_ownership::receive(node_id from, fetch_result& result) {
  if (log_recovery* recovery = recovery_of(result.log)) recovery->receive(from, result);
}

bool log_ownership::accept_loss() {
  bool has_stopped = false;
  for (const auto& [log, recovery] : recovering_) has_stopped = recovery->accept_loss() || has_stopped;
  return has_stopped;
}

std::vector<log_tail> log_ownership::tails() const {
  std::vector<log_tail> served;
  for (const auto& [log, owner] : owned_) {
    if (owner->is_serving()) served.push_back({log, owner->term(), owner->tail()});
  }
  return served;
}

bool log_ownership::is_at_rest() const {
  if (!directory_.is_current() || !recovering_.empty() || !context_.logs.contains(context_.self.id))
    return false;
  return std::all_of(owned_.begin(), owned_.end(), [&](const auto& each) {
    return each.second->is_serving() && each.second->copies().is_settled() &&
           heir_of(context_.map, each.first, context_.logs.at(each.first)) == context_.self.id;
  });
}

void log_ownership::report(broker_report& report) const {
  report.broker.log_reads = reads_;
  report.broker.log_read_events = read_events_;
  for (const log_tail& served : tails()) {
    const log_copy& copy = holder_.find(served.log);
    report.logs[served.log] = {
        .served = true, .start = copy.start(), .end = served.tail, .bytes = copy.bytes()};
  }
  for (const auto& [log, recovery] : recovering_) report.logs[log].trouble = recovery->trouble();
}

void log_ownership::record_changed(log_id log, bool is_founded) {
  holder_.note_record(log, is_founded);
  const log_record& record = context_.logs.at(log);
  if (context_.is_ours(record) && record.term == holder_.find(log).term()) return;
  owned_.erase(log);
  recovering_.erase(log);
}

void log_ownership::write_changes() {
  log_directory changes;
  const bool claims = claim_logs(changes);
  for (const auto& [log, owner] : owned_) {
    log_record record = context_.logs.at(log);
    // Until then, a holder that it would let go may have the only copy of some events.
    if (owner->has_synced_inheritance() && owner->copies().amend(record))
      changes.emplace(log, std::move(record));
  }
  directory_.write(std::move(changes), claims);
}

bool log_ownership::claim_logs(log_directory& next) {
  const broker_info& self = context_.self;
  const auto claim = [&](log_id log, log_record record) {
    record.term = term_after(std::max(record.term, holder_.find(log).term()), self.boot);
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
    if (should_claim(log, record)) claim(log, record);
  }
  return !next.empty();
}

bool log_ownership::should_claim(log_id log, const log_record& record) {
  const node_id self = context_.self.id;
  if (!record.is_held_by(self) || context_.is_ours(record) || record.epoch > context_.map.epoch())
    return false;
  if (heir_of(context_.map, log, record) != self) return should_rescue(record);
  // A founder that has restarted lets a live owner bring it level first.
  const auto owner = context_.map.find(record.owner);
  return holder_.is_witness(log) || record.owner == self || !owner ||
         context_.map.brokers()[*owner].boot != record.owner_boot;
}

/// A holder that has left the overlay steps in when no broker can.
bool log_ownership::should_rescue(const log_record& record) {
  if (context_.reaches(record.owner) || context_.is_held_by_a_broker(record)) return false;
  // Two such holders that cannot reach each other would otherwise take turns as fast as the store allows.
  const instant due = std::max(context_.out_of_reach_since(record.owner), rescued_at_) + holder_patience;
  if (!context_.has_passed(due)) return false;
  rescued_at_ = context_.timers.now();
  return true;
}

void log_ownership::follow_directory() {
  for (const auto& [log, record] : context_.logs) {
    const std::uint64_t fenced = holder_.find(log).term();
    // The store has lost a claim of which only the copy still tells.
    if (fenced > record.term) vacate(log, fenced);
    if (!context_.is_ours(record) || fenced >= record.term) continue;
    log_copy& copy = holder_.copy_of(log);
    copy.fence(record.term, disk_.staged());
    if (holder_.is_beyond_doubt(log)) {
      begin_term(log, {});
      owned_.at(log)->homes().trust_store();
    } else {
      recovering_[log] = std::make_unique<log_recovery>(context_, store_, disk_, log, copy);
    }
  }
  std::erase_if(recovering_, [this](const auto& each) {
    const bool is_done = each.second->review();
    if (is_done) begin_term(each.first, each.second->overruled());
    return is_done;
  });
  for (const auto& [log, owner] : owned_) {
    owner->copies().review();
    owner->homes().review();
  }
}

void log_ownership::begin_term(log_id log, std::set<node_id> overruled) {
  log_copy& copy = holder_.copy_of(log);
  copy.note_level(disk_.staged());
  holder_.note_level(log);
  const auto diverged = [this, log, term = copy.term(), overruled = std::move(overruled)](node_id node) {
    if (overruled.contains(node)) return true;
    context_.timers.after({}, [this, log, term] { vacate(log, term); });
    return false;
  };
  owned_[log] = std::make_unique<log_owner>(context_, store_, disk_, log, copy, listener_, diverged);
}

void log_ownership::vacate(log_id log, std::uint64_t term) {
  log_record record = context_.logs.at(log);
  if (record.term > term) return;
  record.term = term;
  record.vacate();
  directory_.learn(log, record);
}

log_owner* log_ownership::owner_of(log_id log) const {
  const auto found = owned_.find(log);
  return found == owned_.end() ? nullptr : found->second.get();
}

log_recovery* log_ownership::recovery_of(log_id log) const {
  const auto found = recovering_.find(log);
  return found == recovering_.end() ? nullptr : found->second.get();
}

log_owner* log_ownership::serving(log_id log, node_id asker) {
  log_owner* owner = owner_of(log);
  if (owner != nullptr && owner->is_serving()) return owner;
  turned_away_[log][asker] = false;
  if (recovering_.contains(log)) context_.review.soon();
  return nullptr;
}

void log_ownership::call_back_askers() {
  for (const auto& [log, recovery] : recovering_) {
    if (!recovery->is_blocked()) continue;
    for (auto& [asker, is_told] : turned_away_[log]) {
      if (!std::exchange(is_told, true))
        context_.send(asker, log_blocked{log, recovery->term(), holder_.find(log).durable()});
    }
  }
  std::erase_if(turned_away_, [&](const auto& each) {
    const log_owner* owner = owner_of(each.first);
    if (owner == nullptr || !owner->is_serving()) return false;
    for (const auto& [asker, is_told] : each.second) context_.send(asker, ask_again{each.first});
    return true;
  });
}

}  // namespace meander::overlay
