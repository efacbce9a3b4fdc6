#include "apps/setup/node_flags.hpp"

#include <algorithm>
#include <cctype>

#include "apps/forms/change_form.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/installation.hpp"
#include "apps/setup/serving_flags.hpp"
#include "apps/setup/this_process.hpp"
#include "storage/base/disk.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

std::map<std::string, std::string> read_labels(const arguments& given) {
  std::map<std::string, std::string> labels;
  for (const options& label : given.all("label")) {
    const std::string& text = label.text();
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) label.fail("expected K=V, not '" + text + "'");
    labels[text.substr(0, equals)] = text.substr(equals + 1);
  }
  return labels;
}

std::vector<std::string> read_file_roots(const arguments& given) {
  std::vector<std::string> roots;
  for (const options& root : given.all("files")) {
    roots.push_back(need(absolute_path(root.text())));
    const auto entry = system_disk().inspect(roots.back());
    if (!entry) root.fail(entry.error().message);
    if (entry->what != disk_entry::kind::folder) root.fail(roots.back() + " is not a folder");
  }
  return roots;
}

std::optional<etcd_settings> read_etcd(const arguments& given) {
  if (!given.has("etcd")) {
    for (const char* flag : {"etcd-prefix", "etcd-ca", "etcd-cert", "etcd-key", "move-to-etcd"}) {
      if (given.has(flag)) given[flag].fail("this needs --etcd");
    }
    return std::nullopt;
  }
  if (given.has("join")) given["join"].fail("give --join or --etcd, not both: nodes find each other in etcd");
  etcd_settings etcd{.ca_file = given.text("etcd-ca"),
                     .certificate_file = given.text("etcd-cert"),
                     .key_file = given.text("etcd-key")};
  etcd.prefix = given.text("etcd-prefix", etcd.prefix);
  etcd.endpoints = given.listed("etcd");
  if (const auto usable = open_etcd_store(etcd); !usable) given["etcd"].fail(usable.error().message);
  return etcd;
}

tcp_settings read_links(const arguments& given, const credentials& held) {
  for (const char* flag : {"listen", "advertise", "join"}) {
    if (given.has(flag)) check_link_address(given[flag], held);
  }
  tcp_settings links{.tls = held.tls};
  links.listen = given.text("listen", links.listen);
  if (given.has("advertise")) links.advertise = given.text("advertise");
  if (const options timeout = given["heartbeat-timeout"]) {
    if (timeout.duration() < 100ms || timeout.duration() > 1h) timeout.fail("expected from 100ms to 1h");
    links.heartbeat_timeout = timeout.duration();
    links.heartbeat_interval = std::min(links.heartbeat_interval, links.heartbeat_timeout / 4);
  }
  return links;
}

broker_settings read_broker(const arguments& given) {
  broker_settings broker{.joins = given.on("broker"), .neighbors = given.listed("broker-neighbors")};
  if (!broker.joins && !broker.neighbors.empty()) given["broker-neighbors"].fail("this needs --broker");
  if (const options replicas = given["broker-replicas"]) {
    broker.replicas = static_cast<std::uint32_t>(replicas.integer_between(1, 9));
  }
  if (const options retention = given["broker-retention"]) {
    if (retention.duration() < 1s || retention.duration() > 36500 * 24h)
      retention.fail("expected from 1s to 36500d");
    broker.retention = retention.duration();
  }
  if (const options mib = given["broker-retention-mib"]) {
    broker.retention_bytes = static_cast<std::uint64_t>(mib.integer_between(1, 1 << 24)) << 20;
  }
  return broker;
}

}  // namespace

parameters node_flags() {
  const parameters own{
      {"name", "NAME", "The node's name, unique in its cluster (required)"},
      {"data", "DIR", "The folder for its logs and checkpoints (required)"},
      {"listen", "HOST:PORT", "Where other nodes connect (default: 127.0.0.1:7400); port 0 takes a free one"},
      {"advertise", "HOST:PORT", "The address that other nodes are given, if it is not --listen"},
      {"http", "HOST:PORT", "Where the dashboard and the HTTP API are served (default: 127.0.0.1:7480)"},
      {"join", "HOST:PORT", "Any node of the cluster to join; without it, a new node founds a cluster"},
      {"etcd", "URL,...", "Keep the store in etcd, and not in the nodes themselves", /*repeats=*/true},
      {"move-to-etcd", "",
       "With --etcd: first copy the store there from the nodes, if that has yet to be done"},
      {"etcd-prefix", "PREFIX", "The cluster's keys in etcd start with this (default: meander/)"},
      {"etcd-ca", "FILE", "The authority that signed etcd's certificate"},
      {"etcd-cert", "FILE", "The certificate to present to etcd"},
      {"etcd-key", "FILE", "Its private key"},
      {"files", "DIR", "Let jobs use the files under this folder (default: none)", /*repeats=*/true},
      {"label", "K=V", "A label that components can require", /*repeats=*/true},
      {"heartbeat-timeout", "DURATION", "How long a silent node is taken to be alive (default: 2s)"},
      {"drain-timeout", "DURATION",
       "How long SIGTERM waits for tasks to move away; 0s for not at all (default: 30s)"},
      {"broker", "", "Join the broker overlay"},
      {"broker-neighbors", "A,B", "The brokers to link with then (default: two central ones)",
       /*repeats=*/true},
      {"broker-replicas", "N", "How many brokers hold each event log that this one owns (default: 2)"},
      {"broker-retention", "DURATION", "How long those logs keep an event (default: 24h)"},
      {"broker-retention-mib", "N", "How many MiB of events each of them keeps (default: 1024)"},
      {"allow-faults", "", "Obey `meander fault`, which can kill this node and damage its data"},
      // For local_cluster.
      {"await-submit"},
      {"address-file", "FILE"}};
  return own + log_flags("info") + plugin_flags() + credential_flags();
}

node_setup read_node_setup(const arguments& given) {
  for (const std::string flag : {"name", "data"}) {
    if (!given.has(flag)) throw usage_error("node needs --" + flag + "; see `meander node --help`");
  }
  const credentials held = read_credentials(given, read_node_name(given["name"]));
  node_setup setup{.data_folder = need(absolute_path(given.text("data"))),
                   .links = read_links(given, held),
                   .http = read_http_settings(given, held),
                   .etcd = read_etcd(given),
                   .allow_faults = given.on("allow-faults")};
  setup.settings = {.name = held.node,
                    .labels = read_labels(given),
                    .file_roots = read_file_roots(given),
                    .await_submit = given.on("await-submit"),
                    .heartbeat_timeout = setup.links.heartbeat_timeout};
  setup.settings.moves_store = given.on("move-to-etcd");
  setup.settings.broker = read_broker(given);
  if (given.has("join")) setup.settings.join = given.text("join");
  if (const options timeout = given["drain-timeout"]) {
    setup.drain_timeout = timeout.duration();
    if (setup.drain_timeout > 24h) timeout.fail("expected at most 24h");
  }
  return setup;
}

}  // namespace meander
