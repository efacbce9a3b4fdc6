#include "actors/broker/log/log_recovery.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/replication/takeover.hpp"

namespace meander::overlay {

log_recovery::log_recovery(broker_context& context, store_client& store, disk_queue& disk, log_id log,
                           log_copy& copy)
    : context_(context),
      store_(store),
      disk_(disk),
      log_(log),
      term_(copy.term()),
      copy_(copy),
      id_(context.new_id()),
      node_query_(context, copy_query{log, id_, context.logs.at(log)}) {}

bool log_recovery::review() {
  node_query_.review();
  trouble_.clear();
  is_blocked_ = has_stopped_ = false;
  const bool is_vouched_for = has_witnesses(states_, context_.logs.at(log_).holders, 0);
  if (is_vouched_for ? !node_query_.has_heard_the_linked()
                     : !has_heard_all_holders() || !node_query_.has_heard_everyone()) {
    return false;
  }
  if (!fetching_ && (fetching_ = next_fetch())) send_fetch();
  if (fetching_ && fetching_->source == unreadable_) {
    trouble_ = fmt::format("node '{}' has events that this copy lacks, and cannot read them; see to its disk",
                           context_.name_of(fetching_->source));
    is_blocked_ = true;
  }
  return !fetching_ && (is_vouched_for || has_read_cursors()) && lacks_nothing();
}

void log_recovery::link_changed(node_id peer) {
  node_query_.repeat(peer);
  states_.erase(peer);
  unrelated_.erase(peer);
  diverged_.erase(peer);
  if (fetching_ && fetching_->source == peer) fetching_.reset();
}

void log_recovery::receive(node_id from, const copy_state& state) {
  if (state.id != id_ || !node_query_.note_answer(from)) return;
  states_[from] = state;
  note_sighting(state.seen, fmt::format("a subscriber at node '{}'", context_.name_of(from)));
}

void log_recovery::receive(node_id from, fetch_result& result) {
  if (!fetching_ || fetching_->source != from || fetching_->id != result.id) return;
  context_.review.soon();
  const event_number before = fetching_->after.number;
  if (result.base) copy_.rebase(std::move(*result.base), disk_.staged());
  event_number reached = std::max(before, copy_.start());
  for (const logged_batch& entry : result.entries) {
    result.follows = result.follows && copy_.put(entry, disk_.staged());
    if (result.follows) reached = std::max(reached, entry.head.upto);
  }
  if (!result.follows) (fetching_->is_latest ? diverged_ : unrelated_).insert(from);
  if (!result.follows || reached >= states_.at(from).state.end.number) {
    unrelated_.insert(from);
    return fetching_.reset();
  }
  fetching_->after = copy_.position(reached);
  unreadable_ = reached == before ? std::optional(from) : std::nullopt;
  fetching_->id = 0;
  // Memory is bounded by taking one slice at a time.
  const auto go_on = life_.guard([this, from] {
    if (!fetching_ || fetching_->source != from || fetching_->id != 0) return;
    if (unreadable_ != from) return send_fetch();
    link_changed(from);
    context_.review.soon();
  });
  unreadable_ ? context_.timers.after(retry_pause, go_on) : disk_.when_synced(go_on);
}

bool log_recovery::accept_loss() {
  is_loss_accepted_ = has_stopped_;
  context_.review.soon();
  return is_loss_accepted_;
}

bool log_recovery::has_heard_all_holders() {
  const log_record& record = context_.logs.at(log_);
  for (const std::vector<node_id>* nodes : {&record.holders, &record.absent}) {
    for (const node_id node : *nodes) {
      if (node == context_.self.id || states_.contains(node) || context_.has_left(node)) continue;
      trouble_ = fmt::format(
          "it waits for node '{0}', whose copy may have events that the others lack; start that node, or if "
          "it "
          "is gone for good, run `meander forget {0}`",
          context_.name_of(node));
      is_blocked_ = context_.is_given_up(node);
      if (is_blocked_) return false;
    }
  }
  return trouble_.empty();
}

std::optional<log_recovery::fetch> log_recovery::next_fetch() const {
  const node_id latest = latest_copy(states_, diverged_);
  const auto is_untried = [this](node_id node) {
    return node != context_.self.id && !unrelated_.contains(node);
  };
  if (latest != 0 && is_untried(latest) && !copy_.has(states_.at(latest).state.end))
    return fetch{latest, copy_.position(copy_.durable()), true};
  // After the store has gone back in time, a later owner may have had less than an earlier one.
  for (const auto& [node, answer] : states_) {
    if (is_untried(node) && answer.state.end.number > copy_.end())
      return fetch{node, copy_.position(copy_.end())};
  }
  return std::nullopt;
}

void log_recovery::send_fetch() {
  fetching_->id = context_.new_id();
  context_.send(fetching_->source, fetch_request{log_, fetching_->id, fetching_->after});
}

bool log_recovery::has_read_cursors() {
  if (cursors_ != cursors::unread) return cursors_ == cursors::read;
  cursors_ = cursors::reading;
  store_.call_for_change(listing(keys::durables), life_.guard([this](const store_answer& answer) {
    cursors_ = answer.failed ? cursors::unread : cursors::read;
    context_.review.soon();
    for (const stored_value& each : answer.found) {
      const auto record = decode<durable_record>(each.value);
      if (!record || !record->cursor || !record->cursor->contains(log_)) continue;
      const std::string name = each.key.substr(std::string_view(keys::durables).size());
      note_sighting(record->cursor->at(log_), fmt::format("the durable subscription '{}'", name));
    }
  }));
  return false;
}

bool log_recovery::lacks_nothing() {
  for (const auto& [node, state] : states_) {
    if (!copy_.has(state.durable)) diverged_.insert(node);
  }
  if (!is_loss_accepted_ && !diverged_.empty()) {
    trouble_ = fmt::format(
        "nodes '{0}' and '{1}' have acknowledged different events under the same numbers. Keep a copy of the "
        "data folder of '{1}'; `meander broker accept-loss {0}` then goes on with the events of '{0}'",
        context_.self.name, context_.name_of(*diverged_.begin()));
  } else if (!is_loss_accepted_ && sighting_.number > copy_.end()) {
    trouble_ = fmt::format(
        "every copy ends by event {0}, but {1} has had event {2}. Start its holders on newer copies of their "
        "data folders; if there are none, `meander broker accept-loss {3}` goes on without those events",
        copy_.end(), sighting_.by, sighting_.number, context_.self.name);
  }
  is_blocked_ = has_stopped_ = !trouble_.empty();
  if (has_stopped_) return false;
  overruled_ = diverged_;
  for (const node_id node : overruled_) note_sighting(states_.at(node).state.end.number, "");
  if (sighting_.number <= copy_.end()) return true;
  // No number is given to a second event.
  const entry_head gap{.after = copy_.end(),
                       .upto = sighting_.number,
                       .term = term_,
                       .wall_ms = context_.world.time().wall_ms()};
  return copy_.put({gap, std::make_shared<const event_batch>("", gap.after)}, disk_.staged());
}

void log_recovery::note_sighting(event_number number, const std::string& by) {
  if (number > sighting_.number) sighting_ = {number, by};
}

}  // namespace meander::overlay
