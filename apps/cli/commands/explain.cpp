#include "actors/engine/plan/node_files.hpp"
#include "apps/cli/commands/commands.hpp"
#include "apps/forms/plan_forms.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/job_flags.hpp"

namespace meander {
namespace {

int explain(const arguments& given) {
  const checked_job job = check_job(given);
  node_files local(system_disk(), file_access::everything());
  const typed_plan plan = make_typed_plan(job.description, job.graph, job.types.installed.types, local);
  print(given.on("json") ? json_text(plan) : plan_report(plan));
  return exit_done;
}

}  // namespace

command explain_command() {
  return {.name = "explain",
          .summary = "Show a job's stages, and its columns with their types",
          .example = "meander explain rivers.yaml --set weekly.tasks=4",
          .operands = {job_file_operand()},
          .flags = parameters{set_flag(), {"json", "", "Print the plan as JSON"}} + plugin_flags(),
          .run = explain};
}

}  // namespace meander
