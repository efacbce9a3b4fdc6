#include "actors/stream/log/origin_log.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "actors/replication/takeover.hpp"

namespace meander {

origin_log::origin_log(std::string name, const task_id& self, adopter adopt, message_sender& out)
    : name_(std::move(name)), self_(self), adopt_(std::move(adopt)), out_(out) {}

void origin_log::follow(const job_record& plan) {
  const task_plan& task = plan.task(self_);
  stable_ = plan.stable;
  entries_.forget(stable_);
  const bool new_epoch = task.log.epoch != plan_.epoch;
  const std::uint64_t was_recorded = std::exchange(plan_, task.log).recorded_epoch;
  replica_nodes_ = task.replica_nodes;
  own_replica_ = task.node;
  spares_ = plan.spares_of(task);
  if (new_epoch) begin_epoch();
  if (is_installed_ && plan_.recorded_epoch == plan_.epoch && was_recorded != plan_.epoch) {
    out_.reach(failpoint::origin_recorded);
    serves_ = true;
    writer_->send_news();
    update_durable();
  }
}

void origin_log::resync(node_id node) {
  if (!writer_ && plan_.holders.contains(node)) fence(node);
  // A replica that has started again refuses this epoch.
  if (writer_ && replica_nodes_.contains(node)) writer_->resume(node);
}

void origin_log::receive(node_id from, const msg::log_reply& reply) {
  if (reply.epoch != plan_.epoch) return;
  // A newer owner has fenced the log, and the plan that says so is on its way.
  if (reply.failed && reply.failed->what == failure::kind::conflict) return;
  if (!reply.ack) {
    if (!writer_) fenced(from, reply);
  } else if (reply.failed) {
    failed_ = reply.failed;
  } else if (writer_) {
    acknowledged(from, *reply.ack);
  }
}

void origin_log::append(std::span<log_entry> entries) {
  for (log_entry& entry : entries) {
    invariant(writer_ && entry.step == appended_ + 1, "a log is written in order");
    appended_ = entry.step;
    entries_.remember(std::move(entry));
  }
  writer_->send_news();
}

node_set origin_log::awaited() const {
  node_set nodes;
  if (!writer_) {
    for (const node_id holder : plan_.holders) {
      if (!fenced_.contains(holder) && !unreadable_.contains(holder)) nodes.insert(holder);
    }
  } else if (!serves_ || durable_ < appended_) {
    for (const auto& [replica, state] : writer_->replicas()) {
      if (!state.is_answered) nodes.insert(replica);
    }
  }
  return nodes;
}

log_extent origin_log::extent() const {
  return {plan_.epoch, std::max(base_.sealed, stable_), durable_, serves_ ? appended_ : base_.sealed};
}

void origin_log::send(node_id replica, writer::write content) {
  out_.send<role::log_replica>(
      replica, msg::log_request{.log = name_, .epoch = plan_.epoch, .write = std::move(content)});
}

void origin_log::begin_epoch() {
  if (writer_) return begin_install();
  if (plan_.holders.empty()) {
    if (const auto taken = take_over({}); !taken) failed_ = taken.error();
    return;
  }
  fenced_.clear();
  unreadable_.clear();
  for (const node_id holder : plan_.holders) fence(holder);
}

void origin_log::fence(node_id holder) {
  out_.send<role::log_replica>(holder, msg::log_request{name_, plan_.epoch, stable_});
}

void origin_log::fenced(node_id holder, const msg::log_reply& reply) {
  if (reply.failed) {
    note_unreadable(holder, *reply.failed);
  } else {
    unreadable_.erase(holder);
    msg::log_reply& copy = fenced_[holder] = reply;
    // Every holder was given the log of the recorded epoch, so what is older is of a history that was
    // dropped.
    if (copy.state.end.term < install_epoch(plan_.recorded_epoch)) copy.entries.clear();
  }
  while (is_in_doubt() && (has_witnesses(fenced_, plan_.holders, plan_.spares) || awaited().empty())) {
    const auto latest = fenced_.extract(latest_copy(fenced_));
    if (const auto taken = take_over(latest.mapped().entries); !taken)
      note_unreadable(latest.key(), taken.error());
  }
}

void origin_log::note_unreadable(node_id holder, const failure& cause) {
  fenced_.erase(holder);
  unreadable_.insert(holder);
  unreadable_cause_ = cause.message;
  if (unreadable_.size() + plan_.spares >= plan_.holders.size()) failed_ = cause;
}

result<> origin_log::take_over(const std::vector<log_entry>& entries) {
  auto adopted = adopt_(entries);
  if (!adopted) return adopted.error();
  fenced_.clear();
  out_.reach(failpoint::origin_fenced);
  for (log_entry& entry : adopted->entries) entries_.remember(std::move(entry));
  appended_ = adopted->sealed;
  durable_ = stable_;
  begin_install();
  return {};
}

void origin_log::begin_install() {
  is_installed_ = false;
  base_ = {entries_.recall(0, UINT64_MAX), appended_};
  writer::owner& log = *this;
  writer_.emplace(log, entries_, plan_.epoch, appended_, write_pace::when_answered);
  for (const node_id replica : replica_nodes_) writer_->resume(replica);
}

void origin_log::acknowledged(node_id replica, const replica_ack& ack) {
  writer_->receive(replica, ack);
  const auto has_base = [](const auto& each) { return each.second.is_written; };
  if (!is_installed_ && std::ranges::all_of(writer_->replicas(), has_base)) {
    out_.reach(failpoint::origin_installed);
    is_installed_ = true;
    base_.entries.clear();
  }
  update_durable();
}

void origin_log::update_durable() {
  if (!serves_ || plan_.holders.empty()) return;
  // A successor may find either set in the record. Temporary copies of the origin read their own node's log.
  const step_number reached =
      std::min({writer_->synced_by(plan_.holders, plan_.spares), writer_->synced_by(replica_nodes_, spares_),
                writer_->synced_by(std::array{own_replica_})});
  if (reached <= durable_) return;
  durable_ = reached;
  out_.reach(failpoint::origin_durable);
}

}  // namespace meander
