#include "apps/cli/commands/commands.hpp"
#include "apps/cli/console/cluster_watch.hpp"
#include "apps/forms/json_forms.hpp"
#include "apps/forms/reports.hpp"
#include "apps/forms/status_lookup.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/client_flags.hpp"

namespace meander {
namespace {

node_status member_named(const cluster_status& cluster, const std::string& name) {
  const node_status* node = find_member(cluster, name);
  if (node == nullptr) throw command_failed("node " + name + " has been forgotten");
  return *node;
}

node_status await_empty_node(cluster_watch& watch, const std::string& name, bool waits) {
  progress_line line(waits);
  node_status node;
  watch.until([&](const cluster_status& cluster) {
    node = member_named(cluster, name);
    if (!node.draining) throw command_failed("node " + name + " has been undrained meanwhile");
    if (node.remaining.empty() || !waits || watch.interrupted()) return true;
    line.show(name + ": " + std::to_string(node.remaining.size()) +
              " to go: " + joined(node.remaining, "; "));
    return false;
  });
  return node;
}

int drain_node(const arguments& given) {
  const std::string name = given.text("node");
  const bool waits = !given.on("no-wait");
  cluster_watch watch(given);
  need(watch.cluster().drain(name, drain_order::drain));
  const node_status node = await_empty_node(watch, name, waits);
  if (given.on("json")) print(json_text(node));
  const bool empty = node.remaining.empty() && node.stuck.empty();
  say(drain_report(node) + "node " + name + (empty ? " is drained" : " is draining, and not empty") +
      "; `meander undrain " + name + "` lets it take work again");
  return empty || !waits ? exit_done : exit_failed;
}

int undrain_node(const arguments& given) {
  const std::string name = given.text("node");
  remote_cluster cluster(read_endpoint(given));
  need(cluster.drain(name, drain_order::undrain));
  if (given.on("json")) print(json_text(member_named(need(cluster.status()), name)));
  say("node " + name + " may take work again");
  return exit_done;
}

}  // namespace

command drain_command() {
  return {.name = "drain",
          .summary = "Move every task and copy off a node, and give it no more",
          .example = "meander drain c",
          .operands = {{"node", "NODE", "The node's name"}},
          .flags = waiting_flags(),
          .run = drain_node};
}

command undrain_command() {
  return {.name = "undrain",
          .summary = "Let a drained node take work again",
          .example = "meander undrain c",
          .operands = {{"node", "NODE", "The node's name"}},
          .flags = parameters{{"json", "", "Print the node's status as JSON"}} + client_flags(),
          .run = undrain_node};
}

}  // namespace meander
