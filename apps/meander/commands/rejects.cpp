#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "apps/meander/client_flags.hpp"
#include "apps/meander/commands/commands.hpp"
#include "apps/meander/commands/run_nodes.hpp"
#include "apps/meander/terminal.hpp"
#include "apps/meander/this_process.hpp"
#include "storage/base/log.hpp"

namespace meander {
namespace {

std::unique_ptr<cluster_client> open_home_of(const std::string& job, const arguments& given) {
  if (given.has("data") && given.has("at")) throw usage_error("give --data or --at, not both");
  const std::string folder = given.text("data", ".meander/" + job);
  const bool names_cluster = given.has("at") || std::getenv("MEANDER_AT") != nullptr;
  if (!given.has("data") && (names_cluster || !std::filesystem::exists(folder)))
    return std::make_unique<remote_cluster>(read_endpoint(given));
  set_log_level(log_level::off);
  return open_run(need(absolute_path(folder)), job);
}

int print_rejects(const arguments& given) {
  const std::string job = given.text("job");
  const std::string lines = need(open_home_of(job, given)->rejects(job));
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
