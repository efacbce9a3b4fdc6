#include "actors/stream/checkpoint/checkpointer.hpp"

#include <algorithm>
#include <utility>

#include "storage/base/codec.hpp"

namespace meander {

checkpointer::checkpointer(const job_record& plan, const address& self, message_sender& out)
    : component_(plan.components.at(self.task.component).name), self_(self), out_(out) {}

void checkpointer::adopt(std::map<key_group, std::vector<segment_id>> chains) {
  chains_.merge(chains);
}

void checkpointer::follow(const job_record& plan) {
  stable_ = plan.stable;
  const saved_component* saved = plan.saved_for(plan.components.at(self_.task.component));
  if (saved != nullptr) unstable_.erase(unstable_.begin(), unstable_.upper_bound(stable_));
  stable_holders_.clear();
  if (saved != nullptr) {
    for (const checkpoint_ref& part : saved->parts)
      stable_holders_.insert(part.holders.begin(), part.holders.end());
  }
  const node_set before = std::exchange(replica_nodes_, plan.task(self_.task).replica_nodes);
  for (const node_id replica : replica_nodes_) {
    if (!before.contains(replica)) resync(replica);
  }
}

void checkpointer::resync(node_id node) {
  if (!replica_nodes_.contains(node)) return;
  for (const auto& [step, checkpoint] : unstable_) ask(node, checkpoint);
}

void checkpointer::receive(node_id from, const msg::held& reply) {
  const auto found = std::ranges::find_if(
      unstable_, [&](const auto& each) { return each.second.manifest == reply.manifest; });
  if (found == unstable_.end()) return;
  if (reply.failed) {
    if (replica_nodes_.contains(from)) failed_ = reply.failed;
    return;
  }
  checkpoint_report& checkpoint = found->second;
  if (!checkpoint.holders.insert(from).second) return;
  if (from == self_.node) {
    out_.reach(failpoint::checkpoint_stored);
    for (const node_id replica : replica_nodes_) ask(replica, checkpoint);
  }
  if (covers(checkpoint.holders, replica_nodes_)) out_.reach(failpoint::checkpoint_replicated);
}

void checkpointer::begin(step_number step) {
  step_ = step;
  to_rewrite_.reset();
  const std::uint64_t budget = std::max<std::uint64_t>(least_rewrite_bytes, std::exchange(changed_bytes_, 0));
  std::uint64_t planned = 0;
  for (std::size_t tried = 0; tried < chain_count && planned < budget; ++tried) {
    last_tried_ = (last_tried_ + 1) % chain_count;
    const auto found = chains_.find(last_tried_);
    if (found == chains_.end() || !is_due_for_rewrite(found->second)) continue;
    to_rewrite_.set(last_tried_);
    planned += std::ranges::max(found->second, {}, &segment_id::size).size;
  }
}

bool checkpointer::is_due_for_rewrite(const std::vector<segment_id>& chain) {
  std::uint64_t changes = 0;
  for (std::size_t link = 1; link < chain.size(); ++link) changes += chain[link].size;
  return changes >= chain.front().size || chain.size() >= long_chain;
}

void checkpointer::finish(std::string progress, checkpoint_report notes) {
  segments_.push_back(
      name(segment_id::manifest_group, encode(manifest{chains_, std::move(progress), self_.task.serial})));
  notes.manifest = segments_.back().id;
  unstable_[step_] = std::move(notes);
  out_.reach(failpoint::checkpoint_taken);
  out_.send<role::checkpoint_replica>(self_.node, msg::store_segments{std::exchange(segments_, {})});
}

bool checkpointer::wants_whole(key_group group) const {
  return !chains_.contains(group) || to_rewrite_.test(group);
}

void checkpointer::put_whole(key_group group, std::string bytes) {
  chains_.erase(group);
  add_segment(group, std::move(bytes));
}

void checkpointer::put_changes(key_group group, std::string bytes) {
  changed_bytes_ += bytes.size();
  add_segment(group, std::move(bytes));
}

segment_id checkpointer::put_spooled(std::string bytes) {
  add_segment(spooled_chain, std::move(bytes));
  return segments_.back().id;
}

void checkpointer::keep_spooled(std::vector<segment_id> chain) {
  chains_.erase(spooled_chain);
  if (!chain.empty()) chains_.emplace(spooled_chain, std::move(chain));
}

void checkpointer::add_segment(key_group group, std::string bytes) {
  segments_.push_back(name(group, std::move(bytes)));
  chains_[group].push_back(segments_.back().id);
}

std::map<step_number, checkpoint_report> checkpointer::complete() const {
  auto whole = unstable_;
  std::erase_if(whole, [&](const auto& each) { return !covers(each.second.holders, replica_nodes_); });
  return whole;
}

std::uint64_t checkpointer::bytes() const {
  std::uint64_t total = 0;
  for (const auto& [group, chain] : chains_) {
    for (const segment_id& link : chain) total += link.size;
  }
  return total;
}

segment checkpointer::name(key_group group, std::string bytes) const {
  // Replicas trim what is not after the stable step.
  return make_segment(self_.task.job, component_, group, std::max(step_, stable_ + 1), std::move(bytes));
}

void checkpointer::ask(node_id replica, const checkpoint_report& checkpoint) {
  if (!checkpoint.holders.contains(self_.node) || checkpoint.holders.contains(replica)) return;
  std::vector<node_id> sources{self_.node};
  for (const node_id holder : stable_holders_) {
    if (holder != self_.node) sources.push_back(holder);
  }
  out_.send<role::checkpoint_replica>(replica, msg::hold{checkpoint.manifest, std::move(sources)});
}

}  // namespace meander
