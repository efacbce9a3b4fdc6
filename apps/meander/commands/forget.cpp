#include "apps/meander/client_flags.hpp"
#include "apps/meander/commands/commands.hpp"
#include "apps/meander/terminal.hpp"

namespace meander {
namespace {

int forget(const arguments& given) {
  need(remote_cluster(read_endpoint(given)).forget(given.text("node")));
  say("node " + given.text("node") + " is forgotten");
  return exit_done;
}

}  // namespace

command forget_command() {
  return {.name = "forget",
          .summary = "Remove a node that is gone for good from its cluster",
          .example = "meander forget c",
          .operands = {{"node", "NODE", "The node's name"}},
          .flags = client_flags(),
          .run = forget};
}

}  // namespace meander
