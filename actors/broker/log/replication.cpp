#include "actors/broker/log/replication.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

namespace meander::overlay {
namespace {

/// A holder is filled a slice at a time, since events wait while it takes one in. Each batch has a cost,
/// however small it is.
constexpr std::size_t fill_bytes = std::size_t{2} << 20;
constexpr std::size_t fill_batches = 256;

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

replication::replication(broker_context& context, log_id log, const log_copy& copy, log_reader& reader,
                         std::function<void()> progressed, divergence_handler diverged)
    : context_(context),
      log_(log),
      term_(copy.term()),
      inherited_(copy.end()),
      copy_(copy),
      reader_(reader),
      progressed_(std::move(progressed)),
      diverged_(std::move(diverged)) {}

void replication::review() {
  const log_record& record = context_.logs.at(log_);
  wanted_ = wanted_holders(context_, log_, record);
  for (const std::vector<node_id>* nodes : {&record.holders, &std::as_const(wanted_)}) {
    for (const node_id node : *nodes) {
      if (node != context_.self.id && !followers_.contains(node)) open(node, followers_[node]);
    }
  }
  for (auto at = followers_.begin(); at != followers_.end();) {
    auto& [node, state] = *at;
    state.is_recorded = record.is_held_by(node);
    if (state.proposed_on != context_.logs_revision) state.proposed_on.reset();
    const bool stays = state.is_recorded || state.proposed_on || is_among(wanted_, node);
    // A copy that has not been compared is offered by its holder.
    if (!stays && state.sent && !record.misses(node))
      context_.send(node, request(copy_request::kind::discard));
    at = stays ? std::next(at) : followers_.erase(at);
  }
  progressed_();
}

bool replication::amend(log_record& record) {
  const auto is_ready = [&](node_id node) { return record.is_held_by(node) || has_caught_up(node); };
  // A holder that is no longer wanted stays until its successor is filled.
  const bool all_ready = std::all_of(wanted_.begin(), wanted_.end(), is_ready);
  std::vector<node_id> holders{context_.self.id};
  bool is_changed = false;
  for (auto& [node, state] : followers_) {
    const bool is_named = is_among(wanted_, node)
                              ? is_ready(node)
                              : state.is_recorded && !all_ready && !context_.is_given_up(node);
    if (is_named) holders.push_back(node);
    if (is_named && !state.is_recorded) state.proposed_on = context_.logs_revision;
    // Only a later write shows that one whose answer was lost will not happen.
    is_changed = is_changed || is_named != state.is_recorded || state.proposed_on;
  }
  std::vector<node_id> absent = absent_after(record, holders);
  if (!is_changed && absent == record.absent) return false;
  record.holders = std::move(holders);
  record.absent = std::move(absent);
  ++record.edition;
  return true;
}

bool replication::is_settled() const {
  return std::all_of(followers_.begin(), followers_.end(), [&](const auto& each) {
    return each.second.is_recorded && each.second.is_in_step && is_among(wanted_, each.first);
  });
}

void replication::send_news() {
  for (auto& [node, state] : followers_) feed(node, state);
}

void replication::send_durable() {
  for (auto& [node, state] : followers_) {
    if (state.is_in_step) write(node, state, {});
  }
}

void replication::reopen(node_id peer) {
  if (const auto found = followers_.find(peer); found != followers_.end()) open(peer, found->second);
}

void replication::receive(node_id from, const copy_done& done) {
  const auto found = followers_.find(from);
  if (found == followers_.end() || found->second.session != done.session) return;
  follower& state = found->second;
  if (!state.sent && !copy_.has(done.upto)) {
    if (!diverged_(from)) return;
    context_.send(from, request(copy_request::kind::discard));
    return open(from, state);
  }
  state.copied = std::max(state.copied, std::min(done.upto.number, copy_.end()));
  if (!state.sent) {
    state.sent = state.copied;
    // This tells a holder that lacks nothing that it is level.
    write(from, state, {});
  }
  feed(from, state);
  progressed_();
  if (!state.is_recorded && has_caught_up(from)) context_.review.soon();
}

void replication::receive(node_id from, const spare_copy& offer) {
  if (followers_.contains(from) || context_.logs.at(log_).misses(from) || !context_.knows(from)) return;
  if (copy_.has(offer.durable) || diverged_(from)) context_.send(from, request(copy_request::kind::discard));
}

event_number replication::copied_by_all() const {
  event_number least = std::numeric_limits<event_number>::max();
  for (const auto& [node, state] : followers_) {
    if (state.is_awaited()) least = std::min(least, state.copied);
  }
  return least;
}

void replication::open(node_id node, follower& state) {
  // What it had copied it may have lost since.
  state = {.session = context_.new_id(), .is_recorded = state.is_recorded, .proposed_on = state.proposed_on};
  copy_request opening = request(copy_request::kind::open);
  opening.session = state.session;
  opening.inherited = inherited_;
  opening.end = copy_.end();
  context_.send(node, std::move(opening));
}

void replication::feed(node_id node, follower& state) {
  if (!state.sent || state.is_fetching) return;
  const event_number after = std::max(*state.sent, copy_.start());
  const auto slice_end = [&] { return copy_.end_within(after, fill_batches); };
  if (reader_.remembers(after) && (state.is_in_step || slice_end() == copy_.end())) {
    state.is_in_step = true;
    if (after < copy_.end() || state.sent_base < copy_.start())
      write(node, state, reader_.recall(after, copy_.end()));
  } else if (state.copied >= *state.sent) {
    if (!reader_.remembers(after)) return fetch_for(node, state, after);
    write(node, state, reader_.recall(after, slice_end(), fill_bytes));
  }
}

void replication::fetch_for(node_id node, follower& state, event_number after) {
  state.is_fetching = true;
  const auto resume =
      life_.guard([this, node, after, session = state.session](const log_reader::batches& entries) {
        const auto found = followers_.find(node);
        if (found == followers_.end() || found->second.session != session) return;
        found->second.is_fetching = false;
        if (!entries.empty() && entries.front().head.after <= std::max(after, copy_.start())) {
          write(node, found->second, entries);
        }
        feed(node, found->second);
      });
  reader_.fetch(after, copy_.end_within(after, fill_batches), fill_bytes,
                [this, resume](result<log_reader::batches>& entries) {
                  if (entries) return resume(*entries);
                  context_.timers.after(retry_pause, [resume] { resume(log_reader::batches()); });
                });
}

void replication::write(node_id node, follower& state, std::vector<logged_batch> entries) {
  copy_request writing = request(copy_request::kind::write);
  writing.session = state.session;
  writing.serial = ++state.serial;
  writing.durable = copy_.durable();
  if (std::exchange(state.sent_base, copy_.start()) < copy_.start()) writing.base = copy_.base();
  state.sent = std::max({*state.sent, copy_.start(), entries.empty() ? 0 : entries.back().head.upto});
  writing.entries = std::move(entries);
  context_.send(node, std::move(writing));
}

std::vector<node_id> replication::absent_after(const log_record& record,
                                               const std::vector<node_id>& holders) const {
  if (holders.size() >= context_.settings.replicas) return {};
  std::vector<node_id> absent = record.absent;
  std::ranges::copy_if(record.holders, std::back_inserter(absent),
                       [this](node_id each) { return !context_.reaches(each); });
  std::erase_if(absent, [&](node_id each) { return is_among(holders, each) || context_.has_left(each); });
  return absent;
}

bool replication::has_caught_up(node_id node) const {
  const auto found = followers_.find(node);
  return found != followers_.end() && found->second.is_in_step && found->second.copied >= copy_.durable();
}

copy_request replication::request(copy_request::kind what) const {
  copy_request made{.what = what, .log = log_, .term = term_};
  if (what != copy_request::kind::write) made.record = context_.logs.at(log_);
  return made;
}

}  // namespace meander::overlay
