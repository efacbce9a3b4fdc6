#pragma once

#include <string>

#include "apps/server/snapshot.hpp"

namespace meander {

/// One screen of `meander top`: the nodes, the jobs that run, and their components with the busiest first.
std::string top_report(const cluster_snapshot& cluster);

}  // namespace meander
