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
  const std::uint64_t term = request.write.term;
  // The term on the disk may be an old one, so only the store can say that this owner has not been replaced.
  if (!context_.knows_logs || known == context_.logs.end() || known->second.term < term) {
    if (request.write.opens() && !request.discards) unopened_[{request.log, from}] = std::move(request);
    return;
  }
  const log_record& record = known->second;
  if (record.term != term || record.owner != from || record.is_vacant()) return;
  log_copy& copy = copy_of(request.log);
  if (term < copy.term()) return;
  if (term > copy.term()) copy.fence(term, disk_.staged());
  if (!request.discards) return write(from, request, copy);
  followers_[request.log].close();
  copy.clear(disk_.staged());
}

void log_holder::receive(node_id from, const copy_query& query, event_number seen) {
  const log_copy& copy = find(query.log);
  copy_state state{.log = query.log,
                   .id = query.id,
                   .state = {is_witness(query.log), copy.level_term(), copy.position(copy.end())},
                   .durable = copy.position(copy.durable()),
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
  copy.read(disk_, std::max(request.after.number, copy.start()), copy.end(), fetch_bytes,
            [this, from, answer = std::move(answer)](auto entries) mutable {
              if (entries) answer.entries = std::move(*entries);
              context_.send(from, std::move(answer));
            });
}

void log_holder::receive(node_id from, const mend_request& request) {
  const log_copy& copy = find(request.log);
  copy.read(disk_, request.after, copy.end(), std::min(request.budget_bytes, fetch_bytes),
            [this, from, log = request.log](auto entries) {
              if (entries && !entries->empty()) context_.send(from, mend_result{log, std::move(*entries)});
            });
}

void log_holder::receive(const mend_result& result) {
  for (const logged_batch& entry : result.entries) find(result.log).mend(entry, disk_.staged());
}

void log_holder::write(node_id from, copy_request& request, log_copy& copy) {
  auto& content = request.write;
  log_follower& follower = followers_[request.log];
  auto ack = follower.admit(content, copy.durable());
  if (!ack) return;
  if (content.base) copy.rebase(std::move(*content.base), disk_.staged());
  for (const logged_batch& entry : content.entries) {
    if (!copy.put(entry, disk_.staged())) return follower.close();
  }
  copy.note_durable(std::min(content.durable, ack->upto.number));
  if (!content.opens() && content.entries.empty()) copy.save_durable(disk_.staged());
  if (follower.is_level()) copy.note_level(disk_.staged());
  if (follower.is_up_to_date()) {
    if (!is_witness(request.log)) context_.review.soon();
    note_level(request.log);
  }
  ack->upto = copy.position(ack->upto.number);
  disk_.when_synced([this, from, done = copy_done{request.log, *ack}, has_events = !content.entries.empty()] {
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

}  // namespace meander::overlay
