// The commands that end a job, wait for its end, or forget it.

#include "apps/cli/commands/commands.hpp"
#include "apps/forms/json_forms.hpp"
#include "apps/forms/reports.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/client_flags.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;
using timeout = std::optional<std::chrono::milliseconds>;

timeout read_timeout(const arguments& given, timeout by_default) {
  return given.has("timeout") ? given["timeout"].duration() : by_default;
}

parameters flags_with_timeout(const std::string& by_default) {
  return parameters{timeout_flag(by_default), {"json", "", "Print the job's last status as JSON"}} +
         client_flags();
}

/// Reports how the job ended, or that it has not.
job_state await_end(const remote_cluster& cluster, const arguments& given, timeout patience) {
  const auto [job, timed_out] = follow_job(cluster, given.text("job"), patience,
                                           [](const job_status& seen) { return has_ended(seen.state); });
  if (given.on("json")) print(json_text(job));
  say(loss_report(job) + job.name + (timed_out ? ": timed out; it is still " : ": ") + state_and_reason(job));
  return job.state;
}

int wait(const arguments& given) {
  const timeout patience = read_timeout(given, std::nullopt);
  const remote_cluster cluster(read_endpoint(given));
  return await_end(cluster, given, patience) == job_state::finished ? exit_done : exit_failed;
}

int stop(const arguments& given) {
  const timeout patience = read_timeout(given, 60s);
  remote_cluster cluster(read_endpoint(given));
  need(cluster.stop(given.text("job")));
  const job_state state = await_end(cluster, given, patience);
  if (state == job_state::stopped) say("`meander submit --resume` goes on from its last checkpoint.");
  if (!has_ended(state)) say("The request stands: the job stops once it can make a checkpoint.");
  return state == job_state::stopped || state == job_state::finished ? exit_done : exit_failed;
}

int cancel(const arguments& given) {
  const timeout patience = read_timeout(given, 60s);
  remote_cluster cluster(read_endpoint(given));
  need(cluster.cancel(given.text("job")));
  return has_ended(await_end(cluster, given, patience)) ? exit_done : exit_failed;
}

int remove_ended(const arguments& given) {
  need(remote_cluster(read_endpoint(given)).remove(given.text("job")));
  say(given.text("job") + ": removed");
  return exit_done;
}

}  // namespace

command wait_command() {
  return {.name = "wait",
          .summary = "Wait for a job to end; exit 0 only if it finished",
          .example = "meander wait rivers --timeout 60s",
          .operands = {job_operand()},
          .flags = flags_with_timeout("never"),
          .run = wait};
}

command stop_command() {
  return {.name = "stop",
          .summary = "Stop a job after a last checkpoint, from which it can be resumed",
          .example = "meander stop rivers && meander submit rivers.yaml --resume",
          .operands = {job_operand()},
          .flags = flags_with_timeout("60s"),
          .run = stop};
}

command cancel_command() {
  return {.name = "cancel",
          .summary = "End a job and free its state; its output stays",
          .example = "meander cancel rivers",
          .operands = {job_operand()},
          .flags = flags_with_timeout("60s"),
          .run = cancel};
}

command remove_command() {
  return {.name = "remove",
          .summary = "Forget a job that has ended, and any state that it has; its output stays",
          .example = "meander remove rivers",
          .operands = {job_operand()},
          .flags = client_flags(),
          .run = remove_ended};
}

}  // namespace meander
