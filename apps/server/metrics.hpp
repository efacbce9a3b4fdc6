#pragma once

#include <string>

#include "apps/server/snapshot.hpp"

namespace meander {

/// The metrics of docs/reference/metrics.md, in Prometheus's text format. Without a snapshot, only the one
/// that says that the controller cannot be reached.
std::string metrics_text(const result<cluster_snapshot>& cluster);

}  // namespace meander
