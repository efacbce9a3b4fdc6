// The commands for nodes that are gone for good.

#include "apps/cli/commands/commands.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/client_flags.hpp"

namespace meander {
namespace {

int forget(const arguments& given) {
  need(remote_cluster(read_endpoint(given)).forget(given.text("node"), given.on("force")));
  say("node " + given.text("node") + " is forgotten");
  return exit_done;
}

int promote(const arguments& given) {
  need(remote_cluster(read_endpoint(given)).promote(given.text("node")));
  say("node " + given.text("node") + " now holds the store");
  return exit_done;
}

}  // namespace

command forget_command() {
  auto flags = client_flags();
  flags.insert(flags.begin(), {"force", "", "Even if it has the only copy of a broker's events"});
  return {.name = "forget",
          .summary = "Remove a node that is gone for good from its cluster",
          .example = "meander forget c",
          .operands = {{"node", "NODE", "The node's name"}},
          .flags = std::move(flags),
          .run = forget};
}

command promote_command() {
  return {
      .name = "promote",
      .summary = "Let a node go on with its copy of the store, when the nodes that the store needs are gone",
      .example = "meander promote b --at 10.0.0.2:7480",
      .operands = {{"node", "NODE", "The name of a surviving node"}},
      .flags = client_flags(),
      .run = promote};
}

}  // namespace meander
