#include "actors/stream/task_setup.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/error.hpp>

#include "actors/stream/lineage/finite_time.hpp"

namespace meander {

task_context task_setup::context() const {
  // Other branches come and go, and a replay must not depend on them.
  const auto may_loop_here = [this](const component_plan& each) {
    return each.closes_loop && (each.branch == 0 || each.branch == planned().branch);
  };
  const std::vector<std::string>& writes = planned().writes;
  const auto is_inherited = [&](const std::string& path) { return plan->inherited.contains(path); };
  const bool owns_output = !writes.empty() && std::all_of(writes.begin(), writes.end(), is_inherited);
  return {.job = plan->name,
          .component = component().name,
          .groups = self.role == role::worker ? group_range{} : task().share.groups(),
          .files = &node.files,
          .events = node.events,
          .stop = stop,
          .owns_output = owns_output,
          .earlier_seal = owns_output ? plan->inherited.at(writes.front()) : "",
          .edited = plan->overlaps || (plan->generation > 1 && !plan->started()),
          .rounds_numbers = !plan->exact_numbers,
          .has_repeatable_input = has_finite_input(*graph, self.task.component, {.is_piped = true}) &&
                                  std::ranges::none_of(plan->components, may_loop_here)};
}

supervision task_setup::supervised_by() const {
  return {self.instance == 0 ? address{self.node, role::agent} : address{self.node, role::task, self.task},
          fmt::format("component '{}': its {}", component().name, name_of(self.role))};
}

failure task_setup::current_failure() const {
  const auto named = [&](failure::kind what, std::string_view cause) {
    return failure{what, fmt::format("component '{}': {}", component().name, cause)};
  };
  try {
    throw;
  } catch (const unavailable& cause) {
    return named(failure::kind::unavailable, cause.what());
  } catch (const std::exception& cause) {
    return named(failure::kind::invalid, cause.what());
  } catch (...) {
    return named(failure::kind::invalid, "it threw something that is not a std::exception");
  }
}

}  // namespace meander
