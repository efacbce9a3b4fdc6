#include "actors/protocol/checkpointer.hpp"

#include <utility>

#include "storage/base/codec.hpp"

namespace meander {

checkpointer::checkpointer(const job_record& plan, const address& self, courier& out)
    : component_(plan.components.at(self.task.component).name), self_(self), out_(out) {}

void checkpointer::adopt(std::map<key_group, std::vector<piece_id>> chains) {
  chains_.merge(chains);
}

void checkpointer::follow(const job_record& plan) {
  unstable_.erase(unstable_.begin(), unstable_.upper_bound(plan.stable));
  stable_holders_.clear();
  if (const saved_component* saved = plan.saved_for(plan.components.at(self_.task.component))) {
    for (const checkpoint_ref& part : saved->parts)
      stable_holders_.insert(part.holders.begin(), part.holders.end());
  }
  const node_set before = std::exchange(keepers_, plan.task(self_.task).keepers);
  for (const node_id keeper : keepers_) {
    if (!before.contains(keeper)) resync(keeper);
  }
}

void checkpointer::resync(node_id node) {
  if (!keepers_.contains(node)) return;
  for (const auto& [step, checkpoint] : unstable_) ask(node, checkpoint);
}

void checkpointer::receive(node_id from, const msg::held& reply) {
  const auto found = unstable_.find(reply.manifest.step);
  if (found == unstable_.end() || found->second.manifest != reply.manifest) return;
  if (reply.failed) {
    if (keepers_.contains(from)) failed_ = reply.failed;
    return;
  }
  checkpoint_report& checkpoint = found->second;
  if (!checkpoint.holders.insert(from).second) return;
  if (from == self_.node) {
    out_.reach(failpoint::checkpoint_stored);
    for (const node_id keeper : keepers_) ask(keeper, checkpoint);
  }
  if (covers(checkpoint.holders, keepers_)) out_.reach(failpoint::checkpoint_replicated);
}

void checkpointer::finish(std::string progress) {
  pieces_.push_back(make_piece(self_.task.job, component_, piece_id::manifest_group, step_,
                               encode(manifest{chains_, std::move(progress), self_.task.index})));
  unstable_[step_] = {pieces_.back().id};
  out_.reach(failpoint::checkpoint_taken);
  out_.send({self_.node, role::checkpoint_keeper}, msg::store_pieces{std::exchange(pieces_, {})});
}

bool checkpointer::wants_whole(key_group group) const {
  const auto found = chains_.find(group);
  if (found == chains_.end()) return true;
  const std::vector<piece_id>& chain = found->second;
  std::uint64_t changes = 0;
  for (std::size_t link = 1; link < chain.size(); ++link) changes += chain[link].size;
  // The limit differs by group, so that the groups are not all rewritten in one checkpoint.
  return changes >= chain.front().size || chain.size() + group % (max_chain / 2) >= max_chain;
}

void checkpointer::put_whole(key_group group, std::string bytes) {
  chains_.erase(group);
  put_changes(group, std::move(bytes));
}

void checkpointer::put_changes(key_group group, std::string bytes) {
  pieces_.push_back(make_piece(self_.task.job, component_, group, step_, std::move(bytes)));
  chains_[group].push_back(pieces_.back().id);
}

std::map<step_number, checkpoint_report> checkpointer::complete() const {
  auto whole = unstable_;
  std::erase_if(whole, [&](const auto& each) { return !covers(each.second.holders, keepers_); });
  return whole;
}

void checkpointer::ask(node_id keeper, const checkpoint_report& checkpoint) {
  if (!checkpoint.holders.contains(self_.node) || checkpoint.holders.contains(keeper)) return;
  std::vector<node_id> sources{self_.node};
  for (const node_id holder : stable_holders_) {
    if (holder != self_.node) sources.push_back(holder);
  }
  out_.send({keeper, role::checkpoint_keeper}, msg::hold{checkpoint.manifest, std::move(sources)});
}

}  // namespace meander
