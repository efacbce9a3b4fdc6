#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "actors/runtime/net/node_info.hpp"

namespace meander {

struct drain_record {
  /// The run of the node that it applies to, or 0 for any.
  std::uint64_t boot = 0;
  std::int64_t since_ms = 0;

  void serialize(auto& archive) { archive(boot, since_ms); }
};

/// What the controller knows of the cluster, besides its jobs. It lives in the store.
struct cluster_record {
  std::map<node_id, node_info> members;
  std::map<std::string, drain_record> draining;
  std::set<std::string> job_names;
  std::uint64_t next_incarnation = 1;
  /// Rises with every write, whatever the store's revisions do.
  std::uint64_t version = 0;

  void serialize(auto& archive) {
    archive(members, draining, job_names, next_incarnation);
    serialize_additions(archive);
  }
  /// What a record of version 0.1.0 ends without.
  void serialize_additions(auto& archive) { archive(version); }
};

}  // namespace meander
