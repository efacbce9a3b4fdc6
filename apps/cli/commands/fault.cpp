#include <algorithm>

#include "apps/cli/commands/commands.hpp"
#include "apps/forms/fault_form.hpp"
#include "apps/forms/status_lookup.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/server/fault_api.hpp"
#include "apps/setup/client_flags.hpp"

namespace meander {
namespace {

constexpr std::chrono::seconds fault_patience{10};
constexpr std::chrono::seconds status_patience{2};

/// Finds each node's own HTTP API, through any one node. That node's memory of its peers comes first, since
/// the controller may be what is cut off.
class fault_directory {
 public:
  explicit fault_directory(http_endpoint entry) : entry_(std::move(entry)) {
    if (const auto known = ask_faults(entry_, fault_patience)) {
      addresses_ = known->peers;
      addresses_[known->node] = to_string(entry_.address);
    } else {
      status();
    }
  }

  /// The node that has this name or role.
  std::string resolve(const std::string& name) {
    if (addresses_.contains(name)) return name;
    if (name == replica_role || name.ends_with("/" + std::string(replica_role))) return find_replica(name);
    const cluster_status& cluster = status();
    if (addresses_.contains(name)) return name;
    std::vector<std::string> holders;
    for (const job_status& job : cluster.jobs) {
      const std::string role = name.starts_with(job.name + "/") && std::ranges::count(name, '/') > 1
                                   ? name.substr(job.name.size() + 1)
                                   : name;
      if (const auto node = node_of_task(job, role); node && !has_ended(job.state)) holders.push_back(*node);
    }
    if (name == controller_role) return cluster.controller;
    if (holders.size() == 1) return holders.front();
    if (!holders.empty()) throw usage_error("several jobs have a task " + name + "; write JOB/" + name);
    throw usage_error("unknown node '" + name + "'; the valid ones are " + joined(names()) +
                      ", controller, replica, or a running task as COMPONENT/INDEX");
  }

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const auto& [name, address] : addresses_) all.push_back(name);
    return all;
  }

  bool allows_faults(const std::string& node) const { return !addresses_.at(node).empty(); }

  http_endpoint endpoint(const std::string& node) const {
    if (!allows_faults(node)) throw command_failed(faults_refusal(node));
    http_endpoint found = entry_;
    found.address = need(parse_address(addresses_.at(node)));
    return found;
  }

 private:
  /// `role` is "replica" or "JOB/replica".
  std::string find_replica(const std::string& role) const {
    std::map<std::string, std::string> by_job;
    for (const std::string& node : names()) {
      if (!allows_faults(node)) continue;
      const auto shown = ask_faults(endpoint(node), status_patience);
      for (const std::string& job : shown ? shown->replica_of : std::vector<std::string>()) {
        if (role == replica_role || role == job + "/" + std::string(replica_role))
          by_job.try_emplace(job, node);
      }
    }
    if (by_job.size() > 1) throw usage_error("several jobs have a replica; write JOB/replica");
    if (by_job.empty())
      throw command_failed("no node that allows faults holds a job's copies without running its tasks");
    return by_job.begin()->second;
  }

  const cluster_status& status() {
    if (status_) return *status_;
    auto seen = remote_cluster(entry_).status();
    if (!seen && addresses_.empty()) throw command_failed(seen.error().message);
    if (!seen) throw command_failed(seen.error().message + "; name one of " + joined(names()));
    for (const node_status& node : seen->nodes) {
      addresses_.try_emplace(node.name, fault_address(node.labels, node.address));
    }
    return status_.emplace(std::move(*seen));
  }

  http_endpoint entry_;
  std::map<std::string, std::string> addresses_;
  std::optional<cluster_status> status_;
};

int list_failpoints() {
  text_table table;
  for (const failpoint_details& each : all_failpoints())
    table.add({std::string(each.name), std::string(each.moment)});
  print(table.text());
  return exit_done;
}

int show_active_faults(const fault_directory& nodes) {
  text_table table;
  table.add({"NODE", "FAULTS"});
  for (const std::string& name : nodes.names()) {
    if (!nodes.allows_faults(name)) {
      table.add({name, "refused: no --allow-faults"});
      continue;
    }
    const auto shown = ask_faults(nodes.endpoint(name), status_patience);
    std::vector<std::string> faults;
    if (!shown) faults.push_back("unknown: " + shown.error().message);
    for (const fault& strike : shown ? shown->active : std::vector<fault>())
      faults.push_back(describe(strike));
    table.add({name, faults.empty() ? "none" : joined(faults, "; ")});
  }
  print(table.text());
  return exit_done;
}

/// A node that nothing listens for is dead, and has no faults left.
int heal_all(const fault_directory& nodes) {
  const std::vector<std::string> names = nodes.names();
  if (std::ranges::none_of(names, [&](const std::string& name) { return nodes.allows_faults(name); })) {
    throw command_failed(faults_refusal(names.at(0)));
  }
  int status = exit_done;
  for (const std::string& name : names) {
    if (!nodes.allows_faults(name)) continue;
    const http_outcome outcome = call_node(nodes.endpoint(name), {.method = "POST",
                                                                  .path = faults_path,
                                                                  .body = fault_json({.node = name}),
                                                                  .timeout = fault_patience});
    if (outcome.body) {
      say("heal " + name);
    } else if (outcome.reached == http_outcome::stage::unsent) {
      say(name + " is not running");
    } else {
      say("meander: " + name + " is not healed: " + outcome.body.error().message);
      status = exit_failed;
    }
  }
  return status;
}

/// Each node holds its own part of the store, so none is struck unless all can be.
int strike_store(const fault_directory& nodes, const fault& strike) {
  for (const std::string& name : nodes.names()) need(ask_faults(nodes.endpoint(name), fault_patience));
  for (const std::string& name : nodes.names()) {
    need_valid(send_fault(nodes.endpoint(name), strike, fault_patience));
    say(describe(strike) + " on " + name);
  }
  return exit_done;
}

fault fault_from(const arguments& given) {
  const std::string kind = given.text("kind");
  const std::vector<std::string> kinds(fault_kind_names.begin(), fault_kind_names.end());
  if (std::ranges::count(kinds, kind) == 0) {
    throw usage_error("unknown fault '" + kind + "'; the valid ones are " + joined(kinds) + ", and status");
  }
  if (!given.has("node") && kind != "heal")
    throw usage_error(kind + " needs a NODE; see `meander fault --help`");

  options form = options::map();
  form.placed_at("meander fault");
  form.set(kind, options::scalar(given.text("node", std::string(all_nodes))).placed_at(form.place()));
  if (given.has("detail")) {
    const bool of_links = kind == "partition" || kind == "delay" || kind == "half-open";
    if (!of_links && kind != "disk" && kind != "crash-at") {
      throw usage_error("unexpected argument '" + given.text("detail") + "'; see `meander fault --help`");
    }
    form.set(of_links ? "peer" : kind == "disk" ? "mode" : "point", given["detail"]);
  }
  for (const char* flag : {"for", "by", "bandwidth", "as", "foreign"}) {
    if (given.has(flag)) form.set(flag, given[flag]);
  }
  if (given.has("one-way")) form.set("one_way", given["one-way"]);
  return read_fault(form);
}

int inject_fault(const arguments& given) {
  if (given.on("list")) return list_failpoints();
  if (given.text("kind") == "status") return show_active_faults(fault_directory(read_endpoint(given)));

  fault strike = fault_from(given);
  fault_directory nodes(read_endpoint(given));
  if (strike.node.empty()) return heal_all(nodes);
  if (strikes_store(strike)) return strike_store(nodes, strike);
  strike.node = nodes.resolve(strike.node);
  if (!strike.peer.empty()) strike.peer = nodes.resolve(strike.peer);
  const std::string note = need_valid(send_fault(nodes.endpoint(strike.node), strike, fault_patience));
  say(describe(strike) + (note.empty() ? "" : ": " + note));
  return exit_done;
}

}  // namespace

command fault_command() {
  const parameters own{
      {"for", "DURATION", "How long it lasts (default: until healed); a pause or a stranger needs it"},
      {"by", "DURATION", "The time that a delay adds to each byte, or a slow disk to each sync"},
      {"bandwidth", "BYTES", "For a delay: the most bytes a second, on each link and in each direction"},
      {"one-way", "", "A partition or delay affects only what NODE sends"},
      {"as", "NAME", "A stranger's name (default: NODE's)"},
      {"foreign", "", "A stranger belongs to another cluster, rather than to none"},
      {"list", "", "List the failpoints of crash-at"}};
  return {
      .name = "fault",
      .summary = "Inject a fault into a node that was started with --allow-faults",
      .example = "meander fault partition b --for 5s",
      .operands = {offering({fault_kind_names.begin(), fault_kind_names.end()},
                            {"kind", "KIND",
                             "kill, pause, partition, delay, half-open, disk, crash-at, load, snapshot, "
                             "restore, stranger or heal; status shows them"}),
                   {.name = "node",
                    .value = "NODE",
                    .help = "A name, controller, replica or COMPONENT/INDEX; store, for snapshot and "
                            "restore; heal without one heals all",
                    .optional = true},
                   {.name = "detail",
                    .value = "DETAIL",
                    .help =
                        "A link's other end (default: all); a failpoint; or for a disk full, slow, failing, "
                        "corrupt, lose-unsynced, tear-unsynced or cut-log",
                    .optional = true}},
      .flags = own + client_flags(),
      .run = inject_fault};
}

}  // namespace meander
