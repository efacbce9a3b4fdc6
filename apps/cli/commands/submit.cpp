#include "apps/cli/commands/commands.hpp"
#include "apps/forms/json_forms.hpp"
#include "apps/forms/reports.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/client_flags.hpp"
#include "apps/setup/job_flags.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

/// A job's tasks may still refuse their state or their files, which its submitter wants to know.
int await_start(const remote_cluster& cluster, const std::string& name) {
  // A job also waits for a moment while it is placed.
  const auto waiting_counts = std::chrono::steady_clock::now() + 1s;
  const job_status job = follow_job(cluster, name, 10s, [&](const job_status& seen) {
                           const bool waits = seen.state == job_state::waiting &&
                                              std::chrono::steady_clock::now() > waiting_counts;
                           return seen.started || has_ended(seen.state) || waits;
                         }).last;
  if (job.state == job_state::running || job.state == job_state::finished) return exit_done;
  say(name + ": " + state_and_reason(job));
  return job.state == job_state::waiting ? exit_done : exit_failed;
}

int submit(const arguments& given) {
  const submit_options how = read_start(given, submit_mode::create);
  const job_description job = read_job(given);
  const std::string name = job.name();
  remote_cluster cluster(read_endpoint(given));
  const submit_receipt receipt = need_valid(cluster.submit(job, how));
  say(describe(receipt));
  if (given.on("json")) print(json_text(receipt));
  return await_start(cluster, name);
}

}  // namespace

command submit_command() {
  return {.name = "submit",
          .summary = "Start a job on a cluster",
          .example = "meander submit rivers.yaml --at 127.0.0.1:7480",
          .operands = {job_file_operand()},
          .flags = parameters{set_flag(), {"json", "", "Print the receipt as JSON"}} + start_flags() +
                   client_flags(),
          .run = submit};
}

}  // namespace meander
