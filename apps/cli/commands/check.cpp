#include "actors/engine/plan/node_files.hpp"
#include "actors/engine/plan/record_check.hpp"
#include "apps/cli/commands/commands.hpp"
#include "apps/forms/json_forms.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/job_flags.hpp"

namespace meander {
namespace {

std::string summary(const job_graph& graph) {
  text_table table("llrl");
  table.add({"COMPONENT", "TYPE", "TASKS", "INPUT"});
  for (const graph_component& component : graph.components) {
    std::vector<std::string> inputs;
    for (const graph_input& input : component.inputs) {
      inputs.push_back(graph.components[input.component].name);
      if (input.port != port::main) inputs.back() += input.port == port::late ? " (late)" : " (rejected)";
    }
    table.add({component.name, component.type, std::to_string(component.tasks), joined(inputs)});
  }
  return graph.name + ": ok, " + counted(graph.components.size(), "component") + "\n" + table.text();
}

int check(const arguments& given) {
  const checked_job job = check_job(given);
  node_files local(system_disk(), file_access::everything());
  check_against_records(job.description, job.types.installed.types, local);
  print(given.on("json") ? json_text(job.graph) : summary(job.graph));
  return exit_done;
}

}  // namespace

command check_command() {
  return {.name = "check",
          .summary = "Check a job file without running it",
          .example = "meander check rivers.yaml --set weekly.tasks=4",
          .operands = {job_file_operand()},
          .flags = parameters{set_flag(), {"json", "", "Print the job's graph as JSON"}} + plugin_flags(),
          .run = check};
}

}  // namespace meander
