#include "actors/broker/log/holder_set.hpp"

#include <algorithm>
#include <tuple>

namespace meander::overlay {
namespace {

bool is_among(const std::vector<node_id>& nodes, node_id node) {
  return std::find(nodes.begin(), nodes.end(), node) != nodes.end();
}

}  // namespace

std::vector<node_id> wanted_holders(const broker_context& context, log_id log, const log_record& record) {
  std::vector<std::tuple<bool, bool, node_id>> ranking;
  for (const broker_info& each : context.map.brokers()) {
    const bool holds = record.is_held_by(each.id);
    if (holds ? context.is_given_up(each.id) : !context.reaches(each.id)) continue;
    ranking.emplace_back(each.id != log && each.id != record.owner, each.id != log && !holds, each.id - log);
  }
  const std::size_t count = std::min<std::size_t>(context.settings.replicas, ranking.size());
  std::partial_sort(ranking.begin(), ranking.begin() + static_cast<std::ptrdiff_t>(count), ranking.end());
  std::vector<node_id> wanted;
  for (std::size_t at = 0; at < count; ++at) wanted.push_back(std::get<2>(ranking[at]) + log);
  return wanted;
}

holder_set::holder_set(broker_context& context, disk_queue& disk, log_id log, const log_copy& copy,
                       const recent_entries<logged_batch>& recent, std::function<void()> progressed,
                       divergence_handler diverged)
    : context_(context),
      disk_(disk),
      log_(log),
      term_(copy.term()),
      copy_(copy),
      inherited_(copy.end()),
      progressed_(std::move(progressed)),
      diverged_(std::move(diverged)),
      writer_(*this, recent, term_, copy.end(), write_pace::at_once) {}

void holder_set::review() {
  const log_record& record = context_.logs.at(log_);
  recorded_ = record.holders;
  wanted_ = wanted_holders(context_, log_, record);
  std::erase_if(proposed_, [this](const auto& each) { return each.second != context_.logs_revision; });
  for (const std::vector<node_id>* nodes : {&recorded_, &wanted_}) {
    for (const node_id node : *nodes) {
      if (node != context_.self.id && !writer_.replicas().contains(node)) writer_.open(node);
    }
  }
  for (const auto& [node, state] : std::map(writer_.replicas())) {
    if (is_among(recorded_, node) || proposed_.contains(node) || is_among(wanted_, node)) continue;
    // A copy that has not been compared is offered by its holder.
    if (state.sent && !record.misses(node)) discard(node);
    writer_.close(node);
  }
  progressed_();
}

bool holder_set::amend(log_record& record) {
  const auto is_ready = [&](node_id node) { return record.is_held_by(node) || has_caught_up(node); };
  // A holder that is no longer wanted stays until its successor is filled.
  const bool all_ready = std::all_of(wanted_.begin(), wanted_.end(), is_ready);
  std::vector<node_id> holders{context_.self.id};
  bool is_changed = false;
  for (const auto& [node, state] : writer_.replicas()) {
    const bool is_recorded = is_among(recorded_, node);
    const bool is_named =
        is_among(wanted_, node) ? is_ready(node) : is_recorded && !all_ready && !context_.is_given_up(node);
    if (is_named) holders.push_back(node);
    if (is_named && !is_recorded) proposed_[node] = context_.logs_revision;
    // Only a later write shows that one whose answer was lost will not happen.
    is_changed = is_changed || is_named != is_recorded || proposed_.contains(node);
  }
  std::vector<node_id> absent = absent_after(record, holders);
  if (!is_changed && absent == record.absent) return false;
  record.holders = std::move(holders);
  record.absent = std::move(absent);
  ++record.edition;
  return true;
}

bool holder_set::is_settled() const {
  return std::ranges::all_of(writer_.replicas(), [&](const auto& each) {
    return each.second.is_in_step && is_among(recorded_, each.first) && is_among(wanted_, each.first);
  });
}

void holder_set::reopen(node_id peer) {
  if (writer_.replicas().contains(peer)) writer_.open(peer);
}

void holder_set::receive(node_id from, const copy_done& done) {
  if (!writer_.expects(from, done.ack)) return;
  if (!writer_.replicas().at(from).sent && !copy_.has(done.ack.upto)) {
    if (!diverged_(from)) return;
    discard(from);
    return writer_.open(from);
  }
  writer_.receive(from, done.ack);
  progressed_();
  if (!is_among(recorded_, from) && has_caught_up(from)) context_.review.soon();
}

void holder_set::receive(node_id from, const spare_copy& offer) {
  if (writer_.replicas().contains(from) || context_.logs.at(log_).misses(from) || !context_.knows(from))
    return;
  if (copy_.has(offer.durable) || diverged_(from)) discard(from);
}

void holder_set::read(event_number after, event_number upto, std::size_t budget_bytes,
                      std::function<void(result<std::vector<logged_batch>>&)> then) {
  const auto finish = [this, after, budget_bytes, then = std::move(then)](auto& entries) {
    for (const node_id holder : context_.logs.at(log_).holders) {
      if (!entries && holder != context_.self.id)
        context_.send(holder, mend_request{log_, after, budget_bytes});
    }
    then(entries);
  };
  copy_.read(disk_, after, upto, budget_bytes, life_.guard(finish));
}

event_number holder_set::copied_by_all() const {
  std::vector<node_id> awaited;
  for (const auto& [node, state] : writer_.replicas()) {
    if (state.is_in_step || is_among(recorded_, node) || proposed_.contains(node)) awaited.push_back(node);
  }
  return writer_.synced_by(awaited);
}

void holder_set::send(node_id holder, writer::write content) {
  auto record = content.opens() ? std::optional(context_.logs.at(log_)) : std::nullopt;
  context_.send(holder, copy_request{log_, std::move(record), std::move(content)});
}

void holder_set::read_slice(event_number after, const std::function<void(std::vector<logged_batch>)>& then) {
  read(after, copy_.end_within(after, log_slice_entries), log_slice_bytes,
       [this, after, then](auto& entries) {
         if (!entries) return context_.timers.after(retry_pause, life_.guard([then] { then({}); }));
         if (!entries->empty() && entries->front().head.after > std::max(after, copy_.start()))
           entries->clear();
         then(std::move(*entries));
       });
}

void holder_set::discard(node_id node) {
  context_.send(node, copy_request{log_, context_.logs.at(log_), {.term = term_}, true});
}

std::vector<node_id> holder_set::absent_after(const log_record& record,
                                              const std::vector<node_id>& holders) const {
  if (holders.size() >= context_.settings.replicas) return {};
  std::vector<node_id> absent = record.absent;
  std::ranges::copy_if(record.holders, std::back_inserter(absent),
                       [this](node_id each) { return !context_.reaches(each); });
  std::erase_if(absent, [&](node_id each) { return is_among(holders, each) || context_.has_left(each); });
  return absent;
}

bool holder_set::has_caught_up(node_id node) const {
  const auto found = writer_.replicas().find(node);
  return found != writer_.replicas().end() && found->second.is_in_step &&
         found->second.synced >= std::max(copy_.durable(), inherited_);
}

}  // namespace meander::overlay
