#pragma once

#include <vector>

#include <meander/change.hpp>

#include "actors/simulation/timeline.hpp"
#include "actors/stream/job/status.hpp"

namespace meander::test {

/// Draws the changes of one adaptation. They may well be refused, but none changes what the job's own
/// components put out. The components of a branch are named from "b" on.
std::vector<change> random_changes(dice& random, const job_status& job, std::size_t nodes);

}  // namespace meander::test
