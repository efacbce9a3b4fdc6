#pragma once

// How a log's new owner judges the copies that it has heard of. `answers` maps nodes to their answers, each
// with a `replica_state` as its `state`.

#include <algorithm>
#include <set>
#include <tuple>

#include "actors/replication/replica_messages.hpp"
#include "actors/runtime/net/node_info.hpp"

namespace meander {

/// All but `spares` of the holders have each durable entry, so one witness more than that vouches for all of
/// them. Any other holder's disk may have gone back in time: for want of witnesses, all must be heard.
bool has_witnesses(const auto& answers, const auto& holders, std::size_t spares) {
  const auto is_witness = [&](node_id each) {
    return answers.contains(each) && answers.at(each).state.is_witness;
  };
  return static_cast<std::size_t>(std::ranges::count_if(holders, is_witness)) > spares;
}

/// The node whose copy has the latest history, or 0. A copy that has been level with a later owner has all
/// that was durable before that owner's term, and within a term copies differ only in length.
node_id latest_copy(const auto& answers, const std::set<node_id>& passed_over = {}) {
  const auto recency = [&](node_id node) {
    const replica_state& state = answers.at(node).state;
    return std::tuple(std::max(state.level_term, state.end.term), state.end.term, state.end.number);
  };
  node_id latest = 0;
  for (const auto& [node, answer] : answers) {
    if (!passed_over.contains(node) && (latest == 0 || recency(node) > recency(latest))) latest = node;
  }
  return latest;
}

}  // namespace meander
