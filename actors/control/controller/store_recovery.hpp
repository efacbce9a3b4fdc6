#pragma once

// The store may have gone back in time: restored from a snapshot, or promoted from a copy that lagged. Nodes
// are told only what was committed, so where one remembers more than the store, the node is right.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actors/control/control_messages.hpp"

namespace meander {

/// The records to write, the cluster's first.
struct store_corrections {
  std::optional<cluster_record> cluster;
  std::vector<job_record> jobs;
};

/// Nothing, unless the store has lost something that these nodes remember.
store_corrections correct_store(const cluster_record& cluster, const std::map<std::string, job_record>& jobs,
                                const std::map<node_id, msg::state_report>& remembered);

}  // namespace meander
