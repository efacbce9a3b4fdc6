#include "apps/cli/commands/commands.hpp"
#include "apps/forms/json_forms.hpp"
#include "apps/forms/reports.hpp"
#include "apps/forms/status_lookup.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/client_flags.hpp"

namespace meander {
namespace {

int status(const arguments& given) {
  cluster_status cluster = need(remote_cluster(read_endpoint(given)).status());
  if (given.has("job")) cluster.jobs = {need(find_job(cluster, given.text("job")))};
  if (given.on("json")) {
    print(json_text(cluster));
  } else {
    print(given.has("job") ? job_report(cluster.jobs.front()) : cluster_report(cluster));
  }
  return exit_done;
}

}  // namespace

command status_command() {
  return {.name = "status",
          .summary = "Show a cluster's nodes and jobs",
          .example = "meander status rivers --json",
          .operands = {{.name = "job", .value = "JOB", .help = "Show only this job", .optional = true}},
          .flags = parameters{{"json", "", "Print JSON"}} + client_flags(),
          .run = status};
}

}  // namespace meander
