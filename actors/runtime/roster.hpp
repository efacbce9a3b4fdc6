#pragma once

// The members of the cluster, as the controller tells them to every node.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "actors/runtime/cluster_record.hpp"
#include "storage/metadata/store.hpp"

namespace meander::msg {

/// What to keep of all jobs. It comes in the roster, and the agent hands it to its node's replicas.
struct retain {
  /// Stored data of any other incarnation below `next_incarnation` is garbage.
  std::set<std::uint64_t> incarnations;
  std::uint64_t next_incarnation = 0;

  bool is_garbage(std::uint64_t job) const { return job < next_incarnation && !incarnations.contains(job); }
  void serialize(auto& archive) { archive(incarnations, next_incarnation); }
};

struct roster {
  /// Rises each time that a controller takes over.
  revision term = 0;
  std::uint64_t edition = 0;
  std::uint64_t cluster = 0;
  node_id controller = 0;
  std::vector<node_info> members;
  retain kept;
  /// The rest of the cluster's record, so that the nodes can give it back to a store that has lost it.
  std::uint64_t version = 0;
  std::map<std::string, drain_record> draining;
  /// As `kept`, for the jobs' records, which outlast their state.
  retain recorded;

  void serialize(auto& archive) {
    archive(term, edition, cluster, controller, members, kept, version, draining, recorded);
  }
};

}  // namespace meander::msg
