#pragma once

#include <optional>
#include <set>

#include "actors/runtime/net/node_info.hpp"
#include "storage/metadata/raft/raft_log.hpp"

namespace meander {

/// What the store's leader knows of the nodes.
struct store_outlook {
  node_id leader = 0;
  raft_servers servers;
  /// Members of the cluster that are linked, and whose disk works.
  std::set<node_id> usable;
  /// Servers that have been unusable for a while, and those among them that have left the cluster.
  std::set<node_id> lost;
  std::set<node_id> departed;
  std::set<node_id> caught_up;
};

struct server_change {
  node_id node = 0;
  /// None to remove it.
  std::optional<raft_role> role;

  bool operator==(const server_change&) const = default;
};

/// The next step towards three voters, or five if there are that many nodes. Of two the second is a standby,
/// since as a voter its loss would stop the store too. A lost voter stays until three others are ready.
std::optional<server_change> next_server_change(const store_outlook& seen);

}  // namespace meander
