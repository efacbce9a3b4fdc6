#include "apps/forms/plan_forms.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "apps/forms/json_parts.hpp"
#include "apps/forms/terminal.hpp"

namespace meander {
namespace {

std::vector<std::string> input_names(const job_graph& graph, const graph_component& component) {
  std::vector<std::string> inputs;
  inputs.reserve(component.inputs.size());
  for (const graph_input& input : component.inputs) inputs.push_back(graph.components[input.component].name);
  return inputs;
}

std::uint16_t tasks_of(const job_graph& graph, const plan_stage& stage) {
  return graph.components[stage.components.front()].tasks;
}

std::string schema_text(const output_schema& schema) {
  text_table lines;
  for (const auto& [name, type] : schema.fields) lines.add({"    " + name, std::string(name_of(type))});
  if (schema.is_open) lines.add({schema.fields.empty() ? "    (any)" : "    (others)", "variant"});
  return lines.text();
}

}  // namespace

std::string plan_report(const typed_plan& plan) {
  const job_graph& graph = plan.graph;
  std::string text = fmt::format("{}: {} in {}\n", graph.name, counted(graph.components.size(), "component"),
                                 counted(plan.stages.size(), "stage"));
  std::size_t count = 0;
  for (const plan_stage& stage : plan.stages) {
    text +=
        fmt::format("\nstage {}: {} ({})\n", ++count, counted(tasks_of(graph, stage), "task"), stage.cause);
    for (const std::uint16_t number : stage.components) {
      const graph_component& component = graph.components[number];
      const output_schema& schema = plan.outputs[number];
      std::string heading = "  " + component.name + ": " + component.type;
      if (!component.inputs.empty()) heading += " of " + joined(input_names(graph, component));
      if (!schema.record.empty()) heading += ", as " + schema.record;
      text += printable(heading) + "\n" + schema_text(schema);
    }
  }
  return text;
}

std::string json_text(const typed_plan& plan) {
  using json_parts::json;
  json form;
  form["job"] = plan.graph.name;
  for (const plan_stage& stage : plan.stages) {
    json& part = form["stages"].emplace_back();
    part["tasks"] = tasks_of(plan.graph, stage);
    part["cause"] = stage.cause;
    for (const std::uint16_t number : stage.components) {
      const graph_component& component = plan.graph.components[number];
      const output_schema& schema = plan.outputs[number];
      json& entry = part["components"].emplace_back();
      entry["name"] = component.name;
      entry["type"] = component.type;
      entry["inputs"] = input_names(plan.graph, component);
      if (!schema.record.empty()) entry["record"] = schema.record;
      entry["open"] = schema.is_open;
      json& columns = entry["columns"] = json::array();
      for (const auto& [name, type] : schema.fields)
        columns.push_back({{"name", name}, {"type", name_of(type)}});
    }
  }
  return json_parts::line_of(form);
}

}  // namespace meander
