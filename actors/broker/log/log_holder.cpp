#include "actors/broker/log/log_holder.hpp"

#include <algorithm>

namespace meander::overlay {
namespace {

constexpr std::uint64_t fetch_bytes = std::uint64_t{2} << 20;

}  // namespace

const log_copy& log_holder::find(log_id log) const {
  static const log_copy none(0);
  const auto found = copies_.find(log);
  return found == copies_.end() ? none : found->second;
}

bool log_holder::is_beyond_doubt(log_id log) const {
  const auto found = witnessed_.find(log);
  return found != witnessed_.end() && found->second.term != 0 && found->second.store_gaps == store_.gaps();
}

void log_holder::note_level(log_id log) {
  witnessed_[log] = {find(log).term(), store_.gaps()};
}

void log_holder::note_record(log_id log, bool is_founded) {
  // No earlier run can have acknowledged anything of a log that is younger than this one.
  if (is_founded) witnessed_.try_emplace(log);
  const log_record& record = context_.logs.at(log);
  const auto level = witnessed_.find(log);
  if (level == witnessed_.end() || context_.is_ours(record)) return;
  if (record.term != level->second.term || record.is_vacant()) level->second.term = 0;
}

void log_holder::review() {
  for (auto& [key, request] : std::exchange(unopened_, {})) receive(key.second, request);
  offer_spare_copies();
}

void log_holder::link_down(node_id peer) {
  std::erase_if(unopened_, [peer](const auto& each) { return each.first.second == peer; });
}

void log_holder::receive(node_id from, copy_request& request) {
  const auto known = context_.logs.find(request.log);
  // The term on the disk may be an old one, so only the store can say that this owner has not been replaced.
  if (!context_.knows_logs || known == context_.logs.end() || known->second.term < request.term) {
    if (request.what == copy_request::kind::open) unopened_[{request.log, from}] = std::move(request);
    return;
  }
  const log_record& record = known->second;
  if (record.term != request.term || record.owner != from || record.is_vacant()) return;
  log_copy& copy = copy_of(request.log);
  if (request.term < copy.term()) return;
  if (request.term > copy.term()) {
    sessions_.erase(request.log);
    copy.fence(request.term, disk_.staged());
  }
  if (request.what == copy_request::kind::discard) {
    sessions_.erase(request.log);
    return copy.clear(disk_.staged());
  }
  if (request.what == copy_request::kind::open)
    sessions_[request.log] = {request.session, request.inherited, request.end, copy.durable()};
  write(from, request, copy);
}

void log_holder::receive(node_id from, const copy_query& query, event_number seen) {
  const log_copy& copy = find(query.log);
  copy_state state{.log = query.log,
                   .id = query.id,
                   .is_witness = is_witness(query.log),
                   .level_term = copy.level_term(),
                   .durable = copy.position(copy.durable()),
                   .end = copy.position(copy.end()),
                   .seen = seen};
  if (const auto known = context_.logs.find(query.log); known != context_.logs.end())
    state.record = known->second;
  context_.send(from, std::move(state));
}

void log_holder::receive(node_id from, const fetch_request& request) {
  const log_copy& copy = find(request.log);
  fetch_result answer{.log = request.log, .id = request.id, .follows = copy.has(request.after)};
  if (!answer.follows) return context_.send(from, std::move(answer));
  if (request.after.number < copy.start()) answer.base = copy.base();
  read(request.log, std::max(request.after.number, copy.start()), fetch_bytes,
       [this, from, answer = std::move(answer)](std::vector<logged_batch> entries) mutable {
         answer.entries = std::move(entries);
         context_.send(from, std::move(answer));
       });
}

void log_holder::receive(node_id from, const mend_request& request) {
  read(request.log, request.after, std::min(request.budget_bytes, fetch_bytes),
       [this, from, log = request.log](std::vector<logged_batch> entries) {
         if (!entries.empty()) context_.send(from, mend_result{log, std::move(entries)});
       });
}

void log_holder::receive(const mend_result& result) {
  for (const logged_batch& entry : result.entries) find(result.log).mend(entry, disk_.staged());
}

void log_holder::write(node_id from, copy_request& request, log_copy& copy) {
  const auto found = sessions_.find(request.log);
  if (found == sessions_.end() || found->second.id != request.session) return;
  copy_session& session = found->second;
  // After a lost write the owner opens a new session.
  if (request.serial != session.serial) return;
  ++session.serial;
  if (request.base) copy.rebase(std::move(*request.base), disk_.staged());
  for (const logged_batch& entry : request.entries) {
    if (!copy.put(entry, disk_.staged())) return static_cast<void>(sessions_.erase(found));
    session.matched = std::max(session.matched, entry.head.upto);
  }
  session.matched = std::max(session.matched, copy.start());
  copy.note_durable(std::min(request.durable, session.matched));
  if (request.what == copy_request::kind::write && request.entries.empty()) copy.save_durable(disk_.staged());
  // The owner writes only once it has found that its history goes on from this copy's.
  if (request.what == copy_request::kind::write) {
    if (session.matched >= session.inherited) copy.note_level(disk_.staged());
    if (session.matched >= session.opened_at) {
      if (!is_witness(request.log)) context_.review.soon();
      note_level(request.log);
    }
  }
  const copy_done done{request.log, session.id, copy.position(session.matched)};
  disk_.when_synced([this, from, done, has_events = !request.entries.empty()] {
    if (has_events) context_.world.reach(failpoint::broker_copied);
    context_.send(from, done);
  });
}

void log_holder::offer_spare_copies() {
  for (const auto& [log, copy] : copies_) {
    const auto known = context_.logs.find(log);
    if (copy.end() == 0 || known == context_.logs.end()) continue;
    const log_record& record = known->second;
    if (record.is_held_by(context_.self.id) || record.misses(context_.self.id)) continue;
    if (std::exchange(offered_[log], record.term) == record.term) continue;
    context_.send(record.owner, spare_copy{log, copy.position(copy.durable())});
  }
}

void log_holder::read(log_id log, event_number after, std::uint64_t budget_bytes,
                      std::function<void(std::vector<logged_batch>)> then) {
  const log_copy& copy = find(log);
  const auto scanned = [then = std::move(then)](disk_outcome& outcome) {
    auto entries = log_copy::entries_in(outcome);
    then(entries ? std::move(*entries) : std::vector<logged_batch>());
  };
  disk_.when_synced([this, range = copy.key_range(after, copy.end(), budget_bytes), scanned] {
    disk_.scan(range.first, range.second, scanned);
  });
}

}  // namespace meander::overlay
