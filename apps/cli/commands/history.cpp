// The commands that look at a job's adaptations, or end one.

#include <algorithm>

#include "apps/cli/commands/commands.hpp"
#include "apps/cli/console/cluster_watch.hpp"
#include "apps/forms/adaptation_json.hpp"
#include "apps/forms/reports.hpp"
#include "apps/forms/status_lookup.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/client_flags.hpp"

namespace meander {
namespace {

int show_history(const arguments& given) {
  const job_status job =
      need(find_job(need(remote_cluster(read_endpoint(given)).status()), given.text("job")));
  print(given.on("json") ? history_json(job) : history_report(job));
  return exit_done;
}

std::uint64_t adaptation_under_way(remote_cluster& cluster, const std::string& name) {
  const job_status job = need(find_job(need(cluster.status()), name));
  const auto first = std::ranges::find_if_not(job.history, &adaptation_entry::has_ended);
  if (first == job.history.end()) throw command_failed(name + " has no adaptation under way");
  return first->aid;
}

int abort_one(const arguments& given) {
  const std::string job = given.text("job");
  auto aid = static_cast<std::uint64_t>(given.has("aid") ? given["aid"].integer_between(1, INT64_MAX) : 0);
  cluster_watch watch(given);
  if (aid == 0) aid = adaptation_under_way(watch.cluster(), job);
  need(watch.cluster().abort_adaptation(job, aid));
  if (given.on("no-wait")) {
    if (given.on("json")) print(aid_json(aid));
    say(job + ": aborting adaptation " + std::to_string(aid));
    return exit_done;
  }
  const adaptation_entry entry = watch.follow(job, aid);
  if (given.on("json")) print(json_text(entry));
  say(job + ": " + describe(entry));
  return entry.has_ended() && entry.state != adaptation_entry::outcome::committed ? exit_done : exit_failed;
}

}  // namespace

command history_command() {
  return {.name = "history",
          .summary = "List a job's adaptations: who asked, why, and how each fared",
          .example = "meander history rivers",
          .operands = {job_operand()},
          .flags = parameters{{"json", "", "Print JSON"}} + client_flags(),
          .run = show_history};
}

command abort_command() {
  return {.name = "abort",
          .summary = "End an adaptation before it commits, leaving the job as it was",
          .example = "meander abort rivers 7",
          .operands = {job_operand(),
                       {.name = "aid",
                        .value = "AID",
                        .help = "Its number in the history (default: the one under way)",
                        .optional = true}},
          .flags = waiting_flags(),
          .run = abort_one};
}

}  // namespace meander
