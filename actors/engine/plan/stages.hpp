#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "actors/engine/plan/job_graph.hpp"

namespace meander {

/// Where a component runs: as its job says, or as adaptations and failures have left it.
struct component_layout {
  /// One task does all its work, with no workers or redundant copies.
  bool is_single = true;
  /// Equal for components on the same node. Empty for one that goes where its input is.
  std::string place;
};

/// Components whose records need not change task, and that run as plain calls in one actor.
struct plan_stage {
  /// Their numbers, rising. Only a stage of one task has several.
  std::vector<std::uint16_t> components;
  /// Why the first is not in the stage of its input, such as "new key".
  std::string_view cause;
};

/// `layout` has an entry for each component. The stages are in the order of their first components.
std::vector<plan_stage> cut_into_stages(const job_graph& graph, std::span<const component_layout> layout);
/// The stages that the job begins with.
std::vector<plan_stage> cut_into_stages(const job_graph& graph);

}  // namespace meander
