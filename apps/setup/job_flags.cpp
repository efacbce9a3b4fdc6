#include "apps/setup/job_flags.hpp"

#include "actors/engine/plan/node_files.hpp"
#include "actors/engine/plan/policy_entry.hpp"
#include "apps/forms/job_file.hpp"

namespace meander {

parameter job_file_operand() {
  return {"job-file", "JOB.yaml", "The job file"};
}

parameter set_flag() {
  return {"set", "KEY=VALUE", "Override a part of the job, as in weekly.tasks=4", /*repeats=*/true};
}

parameters start_flags() {
  return {{"resume", "", "Go on from the job's state even if it was edited; components are matched by name"},
          {"drop-state", "COMPONENT", "With --resume: start this component empty", /*repeats=*/true},
          {"fresh", "", "Start over, replacing only the files that this job wrote"}};
}

job_description read_job(const arguments& given) {
  return read_job_file(given.text("job-file"), given.texts("set"));
}

submit_options read_start(const arguments& given, submit_mode by_default) {
  if (given.on("resume") && given.on("fresh")) throw usage_error("give --resume or --fresh, not both");
  if (given.has("drop-state") && !given.on("resume")) throw usage_error("--drop-state needs --resume");
  submit_options how{.mode = by_default, .drop_state = given.texts("drop-state")};
  if (given.on("resume")) how.mode = submit_mode::resume;
  if (given.on("fresh")) how.mode = submit_mode::fresh;
  return how;
}

checked_job check_job(const arguments& given) {
  // Blueprints may keep the pointer.
  static node_files local_files(system_disk(), file_access::everything());
  checked_job job{.description = read_job(given)};
  job.types = install_for(job.description, given);
  job.graph = build_graph(job.description, job.types.installed.types, &local_files);
  read_policies(job.description, job.graph, job.types.installed.types);
  return job;
}

std::vector<std::string> components_of_type(const job_graph& graph, std::string_view type) {
  std::vector<std::string> names;
  for (const graph_component& component : graph.components) {
    if (component.type == type) names.push_back(component.name);
  }
  return names;
}

bool uses_brokers(const job_graph& graph) {
  return !components_of_type(graph, "publish").empty() || !components_of_type(graph, "subscribe").empty();
}

}  // namespace meander
