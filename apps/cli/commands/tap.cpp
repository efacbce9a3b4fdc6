#include <unistd.h>

#include <limits>

#include "apps/cli/commands/commands.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/client_flags.hpp"
#include "apps/setup/this_process.hpp"

namespace meander {
namespace {

/// Prints up to `left` of the lines, and counts them off. Returns as print() does.
bool print_records(std::string_view lines, std::int64_t& left) {
  // JSON escapes only some of what a terminal acts on.
  const bool to_terminal = ::isatty(STDOUT_FILENO) == 1;
  std::string shown;
  for (; left > 0 && !lines.empty(); --left) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    shown.append(to_terminal ? printable(line) : line).push_back('\n');
    lines.remove_prefix(line.size() + 1);
  }
  return print(shown);
}

int tap(const arguments& given) {
  const job_part part = read_job_part(given);
  constexpr auto endless = std::numeric_limits<std::int64_t>::max();
  std::int64_t left = given.has("count") ? given["count"].integer_between(1, endless) : endless;
  const remote_cluster cluster(read_endpoint(given));
  const std::stop_token interrupt = stop_on_signals();

  const auto reader = [&](std::string_view lines, std::uint64_t skipped) {
    if (skipped > 0) say("skipped " + counted(skipped, "record") + " that came too fast");
    return print_records(lines, left) && left > 0 && !interrupt.stop_requested();
  };
  need(cluster.tap(part.job, part.component, reader));
  return exit_done;
}

}  // namespace

command tap_command() {
  return {.name = "tap",
          .summary = "Show the records that a running component puts out, as JSON Lines",
          .example = "meander tap rivers/weekly --count 5",
          .operands = {{"component", "JOB/COMPONENT", "The component; of a sink, what it takes is shown"}},
          .flags = parameters{{"count", "N", "End after N records"}} + client_flags(),
          .run = tap};
}

}  // namespace meander
