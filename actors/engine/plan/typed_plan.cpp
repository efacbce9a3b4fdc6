#include "actors/engine/plan/typed_plan.hpp"

#include <meander/detail/field_notes.hpp>

#include "actors/engine/plan/record_check.hpp"
#include "actors/engine/plan/record_layout.hpp"

namespace meander {
namespace {

output_schema schema_of(const blueprint& design, const stream_facts& seen) {
  output_schema schema{.record = cpp_name_of(*design.output), .is_open = !design.fields};
  const auto& names = design.fields ? design.fields : seen.fields;
  if (!names) {
    for (const auto& [name, type] : seen.types) schema.fields.push_back({name, type});
    return schema;
  }
  for (const std::string& name : *names) {
    if (!detail::path_of_entry(name)) schema.fields.push_back({name, data_type_of(name, seen.types)});
  }
  return schema;
}

}  // namespace

typed_plan make_typed_plan(const job_description& job, job_graph graph, const catalog& types, files& local) {
  const std::vector<stream_facts> seen = infer_from_records(job, types, local);
  std::vector<output_schema> outputs(graph.components.size());
  for (std::size_t number = 0; number < seen.size(); ++number) {
    const blueprint& design = graph.components[number].blueprint;
    if (design.output != nullptr) outputs[number] = schema_of(design, seen[number]);
  }
  std::vector<plan_stage> stages = cut_into_stages(graph);
  return {std::move(graph), std::move(stages), std::move(outputs)};
}

}  // namespace meander
