#include "actors/stream/log/origin_log.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace meander {
namespace {

using kind = msg::log_request::kind;

}  // namespace

origin_log::origin_log(std::string name, const task_id& self, adopter adopt, message_sender& out)
    : name_(std::move(name)), self_(self), adopt_(std::move(adopt)), out_(out) {}

void origin_log::follow(const job_record& plan) {
  const task_plan& task = plan.task(self_);
  stable_ = plan.stable;
  while (!entries_.empty() && entries_.begin()->first <= stable_) {
    bytes_ -= entries_.begin()->second.size();
    entries_.erase(entries_.begin());
  }
  const bool new_epoch = task.log.epoch != plan_.epoch;
  const std::uint64_t was_recorded = std::exchange(plan_, task.log).recorded_epoch;
  replica_nodes_ = task.replica_nodes;
  own_replica_ = task.node;
  spares_ = plan.spares_of(task);
  if (new_epoch) begin_epoch();
  if (phase_ == phase::installed && plan_.recorded_epoch == plan_.epoch && was_recorded != plan_.epoch) {
    out_.reach(failpoint::origin_recorded);
    serves_ = true;
    replicate();
    update_durable();
  }
}

void origin_log::resync(node_id node) {
  if ((phase_ == phase::fencing ? plan_.holders : replica_nodes_).contains(node)) ask(node);
}

void origin_log::receive(node_id from, const msg::log_reply& reply) {
  if (reply.epoch != msg::log_request::epoch_for(plan_.epoch, reply.what)) return;
  // A newer owner has fenced the log, and the plan that says so is on its way.
  if (reply.failed && reply.failed->what == failure::kind::conflict) return;
  if (reply.what == kind::fence) {
    if (phase_ == phase::fencing) fenced(from, reply);
  } else if (reply.failed) {
    failed_ = reply.failed;
  } else if (reply.what == kind::install) {
    installed(from);
  } else if (reply.what == kind::append && acknowledged_.contains(from) && reply.step > acknowledged_[from]) {
    acknowledged_[from] = reply.step;
    appending_.erase(from);
    ask(from);
    update_durable();
  }
}

void origin_log::append(log_entry entry) {
  invariant(recovered_ && entry.step == appended_ + 1, "a log is written in order");
  appended_ = entry.step;
  store(std::move(entry));
  replicate();
}

void origin_log::replicate() {
  for (const auto& [replica, step] : acknowledged_) {
    if (!appending_.contains(replica)) ask(replica);
  }
}

void origin_log::begin_epoch() {
  if (recovered_) return begin_install();
  if (plan_.holders.empty()) {
    if (const auto taken = take_over({}); !taken) failed_ = taken.error();
    return;
  }
  fenced_.clear();
  unreadable_.clear();
  for (const node_id holder : plan_.holders) ask(holder);
}

void origin_log::ask(node_id node) {
  const auto request = [&](kind what, step_number after, std::vector<log_entry> entries) {
    out_.send({node, role::log_replica},
              msg::log_request{what, name_, msg::log_request::epoch_for(plan_.epoch, what), after,
                               std::move(entries)});
  };
  if (phase_ == phase::fencing) {
    request(kind::fence, stable_, {});
  } else if (!acknowledged_.contains(node)) {
    request(kind::install, 0, installed_);
  } else if (serves_ && std::max(acknowledged_[node], stable_) < appended_) {
    appending_.insert(node);
    request(kind::append, 0, entries_between(acknowledged_[node], appended_));
  }
}

node_set origin_log::awaited() const {
  node_set nodes;
  if (phase_ == phase::fencing) {
    for (const node_id holder : plan_.holders) {
      if (!fenced_.contains(holder) && !unreadable_.contains(holder)) nodes.insert(holder);
    }
  } else if (!serves_ || durable_ < appended_) {
    for (const node_id replica : replica_nodes_) {
      if (!acknowledged_.contains(replica) || appending_.contains(replica)) nodes.insert(replica);
    }
  }
  return nodes;
}

void origin_log::fenced(node_id holder, const msg::log_reply& reply) {
  if (reply.failed) {
    note_unreadable(holder, *reply.failed);
  } else {
    unreadable_.erase(holder);
    msg::log_reply& copy = fenced_[holder] = reply;
    // Every holder was given the log of the recorded epoch, so what is older is of a history that was
    // dropped.
    if (copy.written_in < msg::log_request::epoch_for(plan_.recorded_epoch, kind::install))
      copy.entries.clear();
  }
  choose_copy();
}

void origin_log::choose_copy() {
  const auto has_witnesses = [&] {
    const auto count =
        std::ranges::count_if(fenced_, [](const auto& each) { return each.second.is_witness; });
    return count > plan_.spares;
  };
  while (is_in_doubt() && (has_witnesses() || awaited().empty())) {
    // A later epoch began from a whole log, and within an epoch logs differ only in length.
    const auto latest = fenced_.extract(std::ranges::max_element(fenced_, {}, [](const auto& each) {
      const msg::log_reply& copy = each.second;
      return std::pair(copy.written_in, copy.entries.empty() ? 0 : copy.entries.back().step);
    }));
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
  for (log_entry& entry : adopted->entries) store(std::move(entry));
  appended_ = adopted->sealed;
  recovered_ = true;
  durable_ = stable_;
  begin_install();
  return {};
}

void origin_log::begin_install() {
  phase_ = phase::installing;
  installed_ = entries_between(0, std::numeric_limits<step_number>::max());
  installed_through_ = appended_;
  acknowledged_.clear();
  appending_.clear();
  for (const node_id replica : replica_nodes_) ask(replica);
}

void origin_log::installed(node_id replica) {
  if (phase_ != phase::installing || !acknowledged_.emplace(replica, installed_through_).second) return;
  if (acknowledged_.size() == replica_nodes_.size()) {
    out_.reach(failpoint::origin_installed);
    phase_ = phase::installed;
    installed_.clear();
  }
  ask(replica);
  update_durable();
}

step_number origin_log::acknowledged_by(const node_set& replica_nodes, std::size_t spares) const {
  const auto step_of = [&](node_id replica) {
    const auto found = acknowledged_.find(replica);
    return found == acknowledged_.end() ? 0 : found->second;
  };
  std::vector<step_number> steps;
  for (const node_id replica : replica_nodes) steps.push_back(step_of(replica));
  std::ranges::sort(steps);
  // Temporary copies of the origin read their own node's log.
  return std::min(steps.at(spares), step_of(own_replica_));
}

void origin_log::update_durable() {
  if (!serves_ || plan_.holders.empty()) return;
  // A successor may find either set in the record.
  const step_number reached =
      std::min(acknowledged_by(plan_.holders, plan_.spares), acknowledged_by(replica_nodes_, spares_));
  if (reached <= durable_) return;
  durable_ = reached;
  out_.reach(failpoint::origin_durable);
}

void origin_log::store(log_entry entry) {
  std::string& slot = entries_[entry.step];
  bytes_ = bytes_ - slot.size() + entry.bytes.size();
  slot = std::move(entry.bytes);
}

std::vector<log_entry> origin_log::entries_between(step_number after, step_number last) const {
  std::vector<log_entry> found;
  for (auto entry = entries_.upper_bound(after); entry != entries_.end() && entry->first <= last; ++entry) {
    found.push_back({entry->first, entry->second});
  }
  return found;
}

}  // namespace meander
