#include "actors/protocol/origin_log.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace meander {
namespace {

using kind = msg::log_request::kind;

/// Appends have an epoch of their own just above their install's. They may then replace installed entries,
/// and a late copy of the install cannot undo them.
std::uint64_t keeper_epoch(std::uint64_t epoch, kind what) {
  return 2 * epoch + (what == kind::append ? 1 : 0);
}

}  // namespace

origin_log::origin_log(std::string name, const task_id& self, adopter adopt, courier& out)
    : name_(std::move(name)), self_(self), adopt_(std::move(adopt)), out_(out) {}

void origin_log::follow(const job_record& plan) {
  const task_plan& task = plan.task(self_);
  stable_ = plan.stable;
  while (!entries_.empty() && entries_.begin()->first <= stable_) {
    bytes_ -= entries_.begin()->second.size();
    entries_.erase(entries_.begin());
  }
  const bool new_epoch = task.log.epoch != plan_.epoch;
  plan_ = task.log;
  keepers_ = task.keepers;
  if (new_epoch) begin_epoch();
  if (phase_ == phase::recording && plan_.recorded_epoch == plan_.epoch) {
    out_.reach(failpoint::origin_recorded);
    phase_ = phase::serving;
    installed_.clear();
    for (const node_id keeper : keepers_) ask(keeper);
    update_durable();
  }
}

void origin_log::resync(node_id node) {
  if ((phase_ == phase::fencing ? plan_.holders : keepers_).contains(node)) ask(node);
}

void origin_log::receive(node_id from, const msg::log_reply& reply) {
  if (reply.epoch != keeper_epoch(plan_.epoch, reply.what)) return;
  // A newer owner has fenced the log, and the plan that says so is on its way.
  if (reply.failed && reply.failed->what == failure::kind::conflict) return;
  if (reply.what == kind::fence) {
    if (phase_ == phase::fencing) take_over(from, reply);
  } else if (reply.failed) {
    failed_ = reply.failed;
  } else if (reply.what == kind::install && phase_ == phase::installing) {
    acknowledged_[from] = installed_through_;
    if (acknowledged_.size() < keepers_.size()) return;
    out_.reach(failpoint::origin_installed);
    phase_ = phase::recording;
  } else if (reply.what == kind::append && phase_ == phase::serving && reply.step > acknowledged_[from]) {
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
  if (phase_ != phase::serving) return;
  for (const node_id keeper : keepers_) {
    if (!appending_.contains(keeper)) ask(keeper);
  }
}

void origin_log::begin_epoch() {
  if (recovered_) return begin_install();
  if (plan_.holders.empty()) return take_over(0, {});
  unreadable_.clear();
  for (const node_id holder : plan_.holders) ask(holder);
}

void origin_log::ask(node_id node) {
  const auto request = [&](kind what, step_number after, std::vector<log_entry> entries) {
    out_.send({node, role::log_keeper},
              msg::log_request{what, name_, keeper_epoch(plan_.epoch, what), after, std::move(entries)});
  };
  if (phase_ == phase::fencing) {
    request(kind::fence, stable_, {});
  } else if (phase_ == phase::installing && !acknowledged_.contains(node)) {
    request(kind::install, 0, installed_);
  } else if (phase_ == phase::serving && acknowledged_[node] < appended_) {
    appending_.insert(node);
    request(kind::append, 0, entries_between(acknowledged_[node], appended_));
  }
}

void origin_log::take_over(node_id from, const msg::log_reply& reply) {
  auto adopted = reply.failed ? *reply.failed : adopt_(reply.entries);
  if (!adopted) {
    unreadable_.insert(from);
    unreadable_cause_ = adopted.error().message;
    if (covers(unreadable_, plan_.holders)) failed_ = adopted.error();
    return;
  }
  out_.reach(failpoint::origin_fenced);
  for (log_entry& entry : adopted->entries) store(std::move(entry));
  appended_ = adopted->sealed;
  recovered_ = true;
  durable_ = stable_;
  begin_install();
}

void origin_log::begin_install() {
  phase_ = phase::installing;
  installed_ = entries_between(0, std::numeric_limits<step_number>::max());
  installed_through_ = appended_;
  acknowledged_.clear();
  appending_.clear();
  for (const node_id keeper : keepers_) ask(keeper);
}

void origin_log::update_durable() {
  step_number everywhere = appended_;
  for (const node_id keeper : keepers_) everywhere = std::min(everywhere, acknowledged_[keeper]);
  if (everywhere <= durable_) return;
  durable_ = everywhere;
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
