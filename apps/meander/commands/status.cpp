#include "apps/meander/client_flags.hpp"
#include "apps/meander/commands/commands.hpp"
#include "apps/meander/json_forms.hpp"
#include "apps/meander/reports.hpp"
#include "apps/meander/status_lookup.hpp"
#include "apps/meander/terminal.hpp"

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
