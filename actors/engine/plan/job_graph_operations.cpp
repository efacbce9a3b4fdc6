// Reads the options of a component that can have workers.

#include <algorithm>

#include <meander/detail/module_design.hpp>
#include <meander/table.hpp>

#include "actors/engine/plan/job_graph_parts.hpp"

namespace meander {
namespace graph_parts {
namespace {

std::vector<graph_operation> declared_operations(const blueprint& design) {
  if (!design.module) return {{.name = "farm"}};
  std::vector<graph_operation> operations;
  for (const detail::operation_design& each : design.module->operations)
    operations.push_back({each.name, each.data_parallel, 0, {}, each.required_labels});
  return operations;
}

void read_placement(const options& given, graph_operation& operation) {
  if (!given) return;
  given.allow_only({"tasks", "node", "requires"});
  if (given["tasks"])
    operation.tasks = static_cast<std::uint16_t>(given["tasks"].integer_between(1, key_group_count));
  if (given["node"]) operation.nodes = read_node_names(given["node"]);
  if (given["requires"]) operation.required_labels = read_labels(given["requires"]);
}

}  // namespace

void read_operations(const declaration& declared, graph_component& component) {
  // A type may have an option of its own by one of these names.
  const auto common = [&](const char* name) {
    return std::ranges::count(declared.type->options, name, &option_help::name) > 0 ? options()
                                                                                    : declared.entry[name];
  };
  const options chosen = common("operation");
  const options placements = common("operations");
  const options ordered = common("ordered");
  if (component.blueprint.structure != structure::stateless || component.blueprint.output == nullptr) {
    for (const options& given : {chosen, placements, ordered}) {
      if (given)
        given.fail("only a stateless function has this option, and '" + component.type + "' is not one");
    }
    return;
  }

  component.operations = declared_operations(component.blueprint);
  std::vector<std::string> names;
  for (const graph_operation& each : component.operations) names.push_back(each.name);
  if (placements) placements.allow_only(names);
  for (graph_operation& each : component.operations) {
    each.nodes = component.nodes;
    if (placements) read_placement(placements[each.name], each);
  }
  if (chosen) component.operation = static_cast<std::uint16_t>(chosen.one_of(names));
  if (const std::uint16_t own = component.operations[component.operation].tasks; own != 0)
    component.tasks = own;
  component.ordered = !ordered || ordered.boolean();

  // Two operations, or two ways of cutting a record, rarely agree to the last bit.
  const bool may_differ = names.size() > 1 || component.operations.front().data_parallel;
  if (!component.ordered && declared.entry["repeatable"] && !component.logs_results)
    ordered.fail("the order of an unordered farm is never repeatable");
  if (component.ordered && (!may_differ || declared.entry["repeatable"])) return;
  component.logs_results = true;
  if (std::ranges::any_of(component.inputs, &graph_input::feedback)) {
    declared.entry["input"].fail(
        "its results or their order are not repeatable, so it cannot take the input that closes a cycle; "
        "let a component before it take that input");
  }
}

}  // namespace graph_parts

const record_type* input_type(const job_graph& graph, const graph_component& consumer) {
  const record_type* common = nullptr;
  for (const graph_input& input : consumer.inputs) {
    const record_type* own =
        input.port == port::main ? graph.components[input.component].blueprint.output : &table::table_type();
    common = common == nullptr || common->name == own->name ? own : &table::table_type();
  }
  return common;
}

}  // namespace meander
