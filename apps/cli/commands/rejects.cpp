#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <optional>

#include "apps/cli/commands/commands.hpp"
#include "apps/cli/commands/run_nodes.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/client_flags.hpp"
#include "apps/setup/this_process.hpp"
#include "storage/base/log.hpp"

namespace meander {
namespace {

/// Nothing if a cluster is to be asked.
std::optional<std::string> folder_of_run(const std::string& job, const arguments& given) {
  if (given.has("data") && given.has("at")) throw usage_error("give --data or --at, not both");
  const std::string folder = given.text("data", ".meander/" + job);
  const bool names_cluster = given.has("at") || std::getenv("MEANDER_AT") != nullptr;
  if (!given.has("data") && (names_cluster || !std::filesystem::exists(folder))) return std::nullopt;
  return need(absolute_path(folder));
}

/// A job that runs takes a checkpoint when it is asked, and so does one that is stopped or finishes.
void warn_unless_complete(cluster_client& home, const std::string& name, bool is_folder) {
  const auto cluster = home.status();
  const job_status* job = cluster ? cluster->job(name) : nullptr;
  if (job == nullptr) return;
  const bool was_cut_short = is_folder && !has_ended(job->state);
  if (!was_cut_short && job->state != job_state::failed && job->state != job_state::waiting) return;
  const char* cause = was_cut_short                     ? "did not stop cleanly"
                      : job->state == job_state::failed ? "has failed"
                                                        : "is waiting";
  say(fmt::format(
      "{}: the job {}, so these are only the records of its last checkpoint; later ones show once it goes on",
      name, cause));
}

int print_rejects(const arguments& given) {
  const std::string job = given.text("job");
  const std::optional<std::string> folder = folder_of_run(job, given);
  if (folder) set_log_level(log_level::off);
  const std::unique_ptr<cluster_client> home =
      folder ? open_run(*folder, job) : std::make_unique<remote_cluster>(read_endpoint(given));
  const std::string lines = need(home->rejects(job));
  warn_unless_complete(*home, job, folder.has_value());
  // JSON escapes only some of what a terminal acts on.
  if (::isatty(STDOUT_FILENO) != 1) {
    print(lines);
    return exit_done;
  }
  for (const std::string& line : split_at('\n', lines)) {
    if (!line.empty() && !print(printable(line) + '\n')) break;
  }
  return exit_done;
}

}  // namespace

command rejects_command() {
  return {.name = "rejects",
          .summary = "Print the late and bad records that are kept with a job, as JSON Lines",
          .example = "meander rejects rivers",
          .operands = {job_operand()},
          .flags = parameters{{"data", "DIR",
                               "The data folder of `meander run` (default: .meander/JOB, if there is one and "
                               "no cluster is named)"}} +
                   client_flags(),
          .run = print_rejects};
}

}  // namespace meander
