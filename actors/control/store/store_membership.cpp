#include "actors/control/store/store_membership.hpp"

#include <algorithm>
#include <vector>

namespace meander {

std::optional<server_change> next_server_change(const store_outlook& seen) {
  const auto servers_that = [&](const auto& holds) {
    std::vector<node_id> found;
    for (const auto& [node, role] : seen.servers) {
      if (holds(node, role)) found.push_back(node);
    }
    return found;
  };
  const auto removal = [](node_id node) { return server_change{node, std::nullopt}; };
  const auto voters = servers_that([](node_id, raft_role role) { return role == raft_role::voter; });
  const auto sound = servers_that([&](node_id node, raft_role) { return !seen.lost.contains(node); });
  const std::size_t newcomers =
      std::ranges::count_if(seen.usable, [&](node_id node) { return !seen.servers.contains(node); });
  const std::size_t wanted_voters = sound.size() + newcomers >= 5 ? 5 : 3;

  for (const node_id node : sound) {
    if (seen.servers.at(node) == raft_role::spare) return server_change{node, raft_role::standby};
  }
  if (sound.size() < wanted_voters) {
    for (const node_id node : seen.usable) {
      if (!seen.servers.contains(node)) return server_change{node, raft_role::spare};
    }
    if (!seen.departed.empty()) return removal(*seen.departed.begin());
    if (voters.size() != 2) return std::nullopt;
    return server_change{voters[voters[0] == seen.leader ? 1 : 0], raft_role::standby};
  }

  // Each of the steps below makes the majority depend on all that are sound.
  const auto is_ready = [&](node_id node) {
    return node == seen.leader || (seen.usable.contains(node) && seen.caught_up.contains(node));
  };
  if (!std::ranges::all_of(sound, is_ready)) return std::nullopt;
  if (!seen.lost.empty()) return removal(*seen.lost.begin());
  const auto standbys = servers_that([](node_id, raft_role role) { return role == raft_role::standby; });
  if (standbys.empty()) return std::nullopt;
  return voters.size() < wanted_voters ? server_change{standbys.front(), raft_role::voter}
                                       : removal(standbys.front());
}

}  // namespace meander
