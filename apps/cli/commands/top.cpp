#include <sys/ioctl.h>
#include <unistd.h>

#include <meander/source.hpp>

#include "apps/cli/commands/commands.hpp"
#include "apps/cli/console/top_report.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/client_flags.hpp"
#include "apps/setup/this_process.hpp"

namespace meander {
namespace {

/// Draws over the last screen rather than clearing it, which would flicker. What does not fit is left out.
std::string redrawn(std::string_view text, const winsize& size) {
  std::string screen = "\x1b[H\x1b[?7l";
  for (int row = 1; !text.empty() && (size.ws_row == 0 || row < size.ws_row); ++row) {
    const std::string_view line = text.substr(0, text.find('\n'));
    screen.append("\x1b[K").append(line).push_back('\n');
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return screen + "\x1b[J\x1b[?7h";
}

int top(const arguments& given) {
  const std::chrono::milliseconds interval =
      given.has("interval") ? given["interval"].duration() : std::chrono::seconds(1);
  if (interval < std::chrono::milliseconds(100)) given["interval"].fail("the least is 100ms");
  const http_endpoint node = read_endpoint(given);
  remote_cluster patient(node);
  result<cluster_snapshot> seen = need(take_snapshot(patient));
  if (given.on("once") || ::isatty(STDOUT_FILENO) != 1) {
    print(top_report(*seen));
    return exit_done;
  }

  const std::stop_token interrupt = stop_on_signals();
  remote_cluster hasty(node, {.unavailable = {}, .unreachable = {}});
  for (;; seen = take_snapshot(hasty)) {
    winsize size{};
    ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    const std::string body = seen ? top_report(*seen) : printable(seen.error().message) + "; trying again\n";
    print(redrawn("Meander at " + node.url() + " (Ctrl-C ends)\n\n" + body, size));
    if (!wait_for(interval, interrupt)) return exit_done;
  }
}

}  // namespace

command top_command() {
  const parameters own{{"interval", "DURATION", "The time between looks (default: 1s)"},
                       {"once", "", "Print one look and end, as when the output is not a terminal"}};
  return {.name = "top",
          .summary = "Watch nodes' load, and components' rates and backlog",
          .example = "meander top --interval 5s",
          .flags = own + client_flags(),
          .run = top};
}

}  // namespace meander
