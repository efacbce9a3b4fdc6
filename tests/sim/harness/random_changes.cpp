#include "tests/sim/harness/random_changes.hpp"

#include <fmt/core.h>

#include "tests/support/json_options.hpp"

namespace meander::test {
namespace {

change random_setting(dice& random, const component_status& component) {
  if (component.type == "filter" && !component.name.ends_with("_back"))
    return change::set(component.name, "where", fmt::format("(v + {}) % 3 <> 1", 3 * random.below(9)));
  if (component.type.starts_with("live"))
    return change::set(component.name, "rate", random.one_in(2) ? "80" : "300");
  return change::set(component.name, component.sink ? "escape_formulas" : "on_error",
                     component.sink ? "false" : "skip");
}

change random_change(dice& random, const job_status& job, std::size_t nodes) {
  for (const component_status& module : job.components) {
    if (module.operations.size() < 2 || random.one_in(2)) continue;
    return change::switch_to(module.name, module.operation == "first" ? "second" : "first",
                             static_cast<change::move_protocol>(random.below(3)),
                             static_cast<change::consistency_level>(random.one_in(3)));
  }
  const component_status& component = random.pick(job.components);
  const auto tasks = static_cast<std::uint16_t>(component.tasks.size());
  switch (random.below(8)) {
    case 0:
    case 1:
    case 2: {
      change move = change::migrate(component.name,
                                    random.one_in(4) ? "" : fmt::format("n{}", random.below(nodes) + 1));
      if (random.one_in(2)) move.task = random.below(tasks);
      if (random.one_in(4)) move.protocol = change::move_protocol::rollback;
      return move;
    }
    case 3:
    case 4: {
      const auto wanted =
          static_cast<std::uint16_t>(random.between(1, 4) * (random.one_in(2) ? component.copies : 1));
      return wanted > tasks ? change::split(component.name, wanted) : change::merge(component.name, wanted);
    }
    case 5:
      return change::split(component.name, tasks / component.copies * random.between(2, 3),
                           change::split_mode::redundant);
    case 6:
      return random_setting(random, component);
    default:
      if (job.components.back().name.starts_with("b_"))
        return change::remove_branch(job.components.back().name);
      return change::add_branch(component.name, options_of(fmt::format(
                                                    R"({{"b_{0}": {{"type": "chain", "tasks": 2}},
              "b_{0}_out": {{"type": "file_sink", "input": "b_{0}", "path": "/shared/b{0}.jsonl", "shared": true}}}})",
                                                    random.below(1'000'000))));
  }
}

}  // namespace

std::vector<change> random_changes(dice& random, const job_status& job, std::size_t nodes) {
  std::vector<change> changes;
  for (auto left = random.one_in(4) ? random.between(2, 3) : 1; left > 0; --left)
    changes.push_back(random_change(random, job, nodes));
  return changes;
}

}  // namespace meander::test
