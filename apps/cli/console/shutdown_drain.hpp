#pragma once

#include <string>

#include "actors/control/node/cluster_client.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// Moves the work off a node whose process is about to end, and logs what has to stay. Returns once nothing
/// more can move, no controller answers, or `timeout` has passed. Whatever is left recovers as from a crash.
void drain_before_ending(cluster_client& cluster, const std::string& node, duration timeout);

}  // namespace meander
