#include <fmt/core.h>

#include "apps/cli/commands/commands.hpp"
#include "apps/forms/json_parts.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/client_flags.hpp"

namespace meander {
namespace {

const std::vector<std::string> broker_actions{"join", "leave", "status", "accept-loss"};

std::string count_in(const json_parts::json& object, const char* member) {
  return grouped(object.at(member).get<std::uint64_t>());
}

std::string broker_tables(const json_parts::json& status) {
  text_table brokers("lllrrrr");
  brokers.add(
      {"BROKER", "STATE", "NEIGHBORS", "SUBSCRIPTIONS", "PUBLISHED", "DELIVERED", "LOG READS", "NOTES"});
  text_table links("llrrr");
  links.add({"FROM", "TO", "EVENTS", "BYTES", "ADVERTISEMENTS"});
  for (const auto& broker : status.at("brokers")) {
    std::vector<std::string> neighbors;
    for (const auto& link : broker.at("links")) {
      neighbors.push_back(link.at("to"));
      links.add({broker.at("name"), link.at("to"), count_in(link, "events"), count_in(link, "bytes"),
                 count_in(link, "advertisements"), link.at("up") ? "" : "down"});
    }
    const char* state = !broker.at("up") ? "down" : broker.at("at_rest") ? "at rest" : "changing";
    brokers.add({broker.at("name"), state, joined(neighbors, ","), count_in(broker, "subscriptions"),
                 count_in(broker, "published"), count_in(broker, "delivered"), count_in(broker, "log_reads"),
                 broker.at("trouble")});
  }
  return brokers.text() + (status.at("brokers").size() > 1 ? '\n' + links.text() : "");
}

std::string event_log_table(const json_parts::json& status) {
  text_table logs("lllrrr");
  logs.add({"LOG", "OWNER", "HOLDERS", "DROPPED", "LAST", "BYTES"});
  std::string troubles;
  for (const auto& log : status.at("logs")) {
    if (const std::string trouble = log.value("trouble", ""); !trouble.empty())
      troubles += printable(fmt::format("Log {} is not served: {}", log.value("origin", ""), trouble)) + '\n';
    logs.add({log.at("origin"), log.at("owner"), joined(log.at("holders"), ","), count_in(log, "start"),
              count_in(log, "end"), count_in(log, "bytes"), log.at("served") ? "" : "not served"});
  }
  return logs.text() + troubles;
}

std::string overlay_change_table(const json_parts::json& status) {
  text_table changes("rlrrr");
  changes.add({"EPOCH", "CHANGE", "BROKERS", "STORE OPERATIONS", "STORE BYTES"});
  for (const auto& change : status.at("changes")) {
    changes.add({count_in(change, "epoch"), joined({change.at("operation"), change.at("broker")}, " "),
                 count_in(change, "brokers"), count_in(change, "store_operations"),
                 count_in(change, "store_bytes")});
  }
  return changes.text();
}

std::string overlay_report(const json_parts::json& status) {
  const std::uint64_t pending = status.at("pending");
  std::string text = fmt::format("Epoch {}, {}, {}{}\n", count_in(status, "epoch"),
                                 counted(status.at("brokers").size(), "broker"),
                                 status.at("at_rest") ? "at rest" : "changing",
                                 pending > 0 ? "; " + counted(pending, "operation") + " pending" : "");
  if (!status.at("brokers").empty()) text += '\n' + broker_tables(status);
  if (!status.at("logs").empty()) text += '\n' + event_log_table(status);
  if (!status.at("changes").empty()) text += '\n' + overlay_change_table(status);
  return text;
}

int change_overlay(const arguments& given, const std::string& action) {
  if (!given.has("node"))
    throw usage_error("broker " + action + " needs a NODE; see `meander broker --help`");
  const std::string node = given.text("node");
  json_parts::json body = json_parts::json::object();
  if (action == "join") body["neighbors"] = given.listed("neighbors");
  if (given.on("force")) body["force"] = true;
  const http_call call{.method = "POST",
                       .path = "/v1/brokers/" + path_segment(node) + "/" + action,
                       .body = json_parts::line_of(body),
                       .timeout = std::chrono::seconds(60),
                       .idempotent = true};
  const std::string answer = need_valid(remote_cluster(read_endpoint(given)).call(call));
  if (given.on("json")) print(answer);
  if (action == "accept-loss") {
    say(fmt::format("node {} goes on without the lost events", node));
    return exit_done;
  }
  say(fmt::format("node {} is {} the overlay at epoch {}", node, action == "join" ? "in" : "out of",
                  count_in(json_parts::parse_json(answer), "epoch")));
  return exit_done;
}

int manage_brokers(const arguments& given) {
  const std::string& action = broker_actions[given["action"].one_of(broker_actions)];
  if (action != "join" && given.has("neighbors")) given["neighbors"].fail("this is only for `broker join`");
  if (action != "leave" && given.on("force")) given["force"].fail("this is only for `broker leave`");
  if (action != "status") return change_overlay(given, action);
  if (given.has("node")) throw usage_error("broker status shows all brokers, and takes no NODE");
  const std::string status = need(remote_cluster(read_endpoint(given)).call({.path = "/v1/brokers"}));
  print(given.on("json") ? status : overlay_report(json_parts::parse_json(status)));
  return exit_done;
}

}  // namespace

command broker_command() {
  const parameters own{
      {"neighbors", "A,B", "For join: the brokers to link with (default: two central ones)", true},
      {"force", "", "For leave: even if no other broker can take over its events"},
      {"json", "", "Print the answer as JSON"}};
  return {
      .name = "broker",
      .summary = "Add a node to the broker overlay, take one out, or show the overlay",
      .example = "meander broker join c --neighbors a,b",
      .operands = {offering(broker_actions, {"action", "ACTION", "join, leave, status or accept-loss"}),
                   {.name = "node", .value = "NODE", .help = "The node that is to do it", .optional = true}},
      .flags = own + client_flags(),
      .run = manage_brokers};
}

}  // namespace meander
