// The commands with which the program describes itself.

#include <algorithm>

#include "apps/cli/commands/commands.hpp"
#include "apps/cli/console/completion.hpp"
#include "apps/cli/console/man_page.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/server/type_list.hpp"
#include "apps/setup/client_flags.hpp"
#include "apps/setup/installation.hpp"

namespace meander {
namespace {

int print_types(const arguments& given) {
  std::vector<type_entry> types = list_types(install_everything(given).installed);
  std::vector<std::string> known(types.size());
  std::ranges::transform(types, known.begin(), &type_entry::name);
  const std::vector<std::string> wanted = given.has("type") ? given.texts("type") : known;
  for (const std::string& name : wanted) {
    if (std::ranges::count(known, name) == 0)
      throw usage_error("unknown type '" + name + "'; " + suggest(name, known));
  }
  std::erase_if(types, [&](const type_entry& type) { return std::ranges::count(wanted, type.name) == 0; });
  print(given.on("json") ? types_json(types) : types_report(types));
  return exit_done;
}

/// Someone is waiting with a finger on the tab key, so there is one short attempt.
std::optional<cluster_status> glance_at_cluster(const arguments& flags) {
  const auto status = remote_cluster(read_endpoint(flags)).status_once(std::chrono::milliseconds(700));
  return status ? std::optional(*status) : std::nullopt;
}

int print_completion(const arguments& given) {
  if (given.has("line")) {
    for (const completion& offer : complete(all_commands(), given.text("line"), glance_at_cluster)) {
      print(printable(offer.word) + (offer.meaning.empty() ? "" : "\t" + printable(offer.meaning)) + "\n");
    }
  } else if (given.has("shell")) {
    print(completion_script(given["shell"].one_of(completion_shells())));
  } else {
    throw usage_error("completion needs SHELL: " + joined(completion_shells()));
  }
  return exit_done;
}

int print_man_page(const arguments& /*given*/) {
  print(man_page(all_commands()));
  return exit_done;
}

}  // namespace

command types_command() {
  return {
      .name = "types",
      .summary = "List the types of components and policies, with their options",
      .example = "meander types aggregate",
      .operands =
          {{.name = "type", .value = "TYPE", .help = "Show only these", .repeats = true, .optional = true}},
      .flags = parameters{{"json", "", "Print JSON"}} + plugin_flags(),
      .run = print_types};
}

command completion_command() {
  return {.name = "completion",
          .summary = "Print the script that makes a shell complete commands, options and names",
          .example = "meander completion bash > ~/.local/share/bash-completion/completions/meander",
          .operands = {{.name = "shell",
                        .value = "SHELL",
                        .help = "bash, zsh or fish",
                        .optional = true,
                        .choices = completion_shells()}},
          .flags = {{"line", "TEXT", ""}},
          .run = print_completion};
}

command man_command() {
  return {.name = "man",
          .summary = "Print the man page, in roff",
          .example = "meander man | man -l -",
          .run = print_man_page};
}

}  // namespace meander
