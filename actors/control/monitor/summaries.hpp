#pragma once

#include <optional>
#include <vector>

#include <meander/cluster_facts.hpp>

#include "actors/stream/task/task_messages.hpp"

namespace meander {

/// What one node has measured in one interval. Its readings get their times where they arrive, so no two
/// clocks are ever compared.
struct node_summary {
  node_id node = 0;
  double cores = 1;
  node_reading machine;
  /// By the node that sent.
  std::map<node_id, link_reading> links;
  std::vector<task_summary> tasks;

  void serialize(auto& archive) { archive(node, cores, machine, links, tasks); }
};

/// The most monitors that send their summaries to any one.
inline constexpr std::size_t relay_fan_in = 8;

/// The node to which `self` sends summaries, or nothing if it is the root or not among `live`, which is
/// sorted.
///
/// The tree is a heap of the live nodes with the controller first. Each node works it out alone. While they
/// disagree on who lives, a summary still only ever goes to a lower id or to the root, so none goes in
/// circles.
inline std::optional<node_id> relay_parent(std::vector<node_id> live, node_id root, node_id self) {
  std::erase(live, root);
  const auto own = std::ranges::find(live, self);
  if (own == live.end()) return std::nullopt;
  const std::size_t parent = static_cast<std::size_t>(own - live.begin()) / relay_fan_in;
  return parent == 0 ? root : live[parent - 1];
}

}  // namespace meander
