#pragma once

#include <cstdint>
#include <vector>

#include "actors/data/batch.hpp"

namespace meander {

/// The key groups of one of a component's tasks.
group_range groups_of_task(std::uint16_t task, std::uint16_t tasks);

/// For each of the consumer's tasks, its share of the batch.
std::vector<batch> partition(const batch& whole, const graph_component& consumer);

}  // namespace meander
