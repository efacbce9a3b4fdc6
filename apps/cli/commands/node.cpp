#include <fmt/core.h>

#include <csignal>

#include <meander/source.hpp>

#include "actors/control/node/local_node.hpp"
#include "actors/runtime/faults/fault_injector.hpp"
#include "apps/chaos/stranger.hpp"
#include "apps/cli/commands/commands.hpp"
#include "apps/cli/console/shutdown_drain.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/server/console_routes.hpp"
#include "apps/server/event_api.hpp"
#include "apps/server/fault_api.hpp"
#include "apps/server/overlay_api.hpp"
#include "apps/setup/config_file.hpp"
#include "apps/setup/installation.hpp"
#include "apps/setup/node_flags.hpp"
#include "apps/setup/serving_flags.hpp"
#include "apps/setup/this_process.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

http_endpoint peer_credentials(const node_setup& setup) {
  const auto& tls = setup.links.tls;
  return {.tls = tls.has_value(), .authority_file = tls ? tls->authority : "", .token = setup.http.token};
}

class running_node {
 public:
  running_node(const node_setup& setup, const installed_types& types) {
    auto server = need(http_server::bind(setup.http));
    node_settings settings = setup.settings;
    tcp_settings links = setup.links;
    local_machine machine{.data_folder = setup.data_folder, .etcd = setup.etcd};
    if (setup.allow_faults) {
      faults_ = std::make_unique<fault_injector>(setup.data_folder, /*holds_store=*/!setup.etcd);
      settings.labels[faults_label] = to_string(server->address());
      links.filter = &faults_->links();
      machine.files = &faults_->files();
      machine.crash_points = &faults_->crash_points();
      machine.show_database = std::bind_front(&fault_injector::use_database, faults_.get());
    }
    machine.open_network = [this, links](const node_info& info) mutable {
      links.info = info;
      auto opened = open_tcp_network(links);
      if (opened) address_ = (*opened)->address();
      return opened;
    };
    node_ = need(local_node::open(std::move(settings), types, std::move(machine)));

    auto routes = console_routes({.cluster = node_.get(),
                                  .tap = std::bind_front(&local_node::tap, node_.get()),
                                  .ready = [node = node_.get()] { return node->joined() && !node->fatal(); },
                                  .overlay = [port = node_->broker()] { return port.status(); }},
                                 types, peer_credentials(setup));
    for (http_route& route : fault_routes(setup.settings.name, *node_, faults_.get()))
      routes.push_back(std::move(route));
    for (http_route& route : overlay_routes(node_->broker())) routes.push_back(std::move(route));
    for (http_route& route : event_routes(gateway_to(node_->broker()))) routes.push_back(std::move(route));
    server->serve(std::move(routes));
    server_ = std::move(server);
    log(log_level::info,
        fmt::format("node {} listens on {} and serves {}", setup.settings.name, address_, server_->url()));
  }

  /// One line: the address for nodes, and that of the HTTP API.
  std::string addresses() const { return address_ + " " + to_string(server_->address()) + "\n"; }

  const std::string& address() const { return address_; }

  /// The fault to which this node has to give way, if any.
  std::optional<fault> stranger() const {
    return faults_ && faults_->stranger_due().stop_requested() ? std::optional(faults_->stranger())
                                                               : std::nullopt;
  }

  int serve_until(const std::stop_token& interrupt, const node_setup& setup) {
    const auto stop = [this] { ending_.request_stop(); };
    const std::stop_callback on_signal(interrupt, stop);
    const std::stop_callback on_stranger(faults_ ? faults_->stranger_due() : std::stop_token(), stop);
    while (wait_for(500ms, ending_.get_token())) {
      if (const auto cause = node_->fatal()) {
        say("meander: " + cause->message);
        return exit_failed;
      }
    }
    if (stranger()) return exit_failed;
    if (stop_signal() == SIGTERM && node_->joined()) {
      drain_before_ending(*node_, setup.settings.name, setup.drain_timeout);
    }
    log(log_level::info, "ending on a signal");
    return exit_done;
  }

 private:
  std::string address_;
  std::stop_source ending_;
  std::unique_ptr<fault_injector> faults_;  ///< Null without --allow-faults.
  std::unique_ptr<local_node> node_;
  std::unique_ptr<http_server> server_;  ///< Uses node_, so it is destroyed first.
};

int node(const arguments& flags) {
  const std::stop_token interrupt = stop_on_signals();
  const arguments given =
      flags.has("config") ? with_config_file(flags, flags.text("config"), node_flags()) : flags;
  const node_setup setup = read_node_setup(given);
  apply_log_flags(given, log_level::info);

  const installed_types types = install_everything(given).installed;
  auto running = std::make_unique<running_node>(setup, types);
  if (given.has("address-file")) need(write_private_file(given.text("address-file"), running->addresses()));
  const int status = running->serve_until(interrupt, setup);
  if (const auto strike = running->stranger()) {
    const std::string address = running->address();
    running.reset();
    play_stranger(*strike, setup, address, types, interrupt);
  }
  exit_soon(status);
  return status;
}

}  // namespace

command node_command() {
  return {.name = "node",
          .summary = "Run a node of a cluster",
          .example = "meander node --name a --data /var/lib/meander --files /srv/data",
          .flags = node_flags() + parameters{{"config", "FILE", "A YAML file of these options; flags win"}},
          .run = node};
}

}  // namespace meander
