#include "apps/chaos/stranger.hpp"

#include <filesystem>

#include <meander/source.hpp>

#include "actors/control/node/local_node.hpp"
#include "actors/runtime/faults/old_copies.hpp"
#include "storage/base/log.hpp"

namespace meander {

void play_stranger(const fault& strike, node_setup setup, const std::string& address,
                   const installed_types& types, const std::stop_token& interrupt) {
  using namespace std::chrono_literals;
  local_machine machine{.data_folder = faults_folder(setup.data_folder) + "/stranger"};
  std::filesystem::remove_all(machine.data_folder);
  setup.settings.join = {};
  if (!strike.alias.empty()) setup.settings.name = strike.alias;
  if (strike.foreign) {
    const auto founder = need(local_node::open(setup.settings, types, machine));
    while (!founder->joined() && !founder->fatal() && wait_for(5ms, interrupt)) continue;
  }

  host_and_port listen = need(parse_address(setup.links.listen));
  if (listen.port == 0) listen.port = need(parse_address(address)).port;
  setup.links.listen = to_string(listen);
  machine.open_network = [&](const node_info& info) {
    setup.links.info = info;
    return open_tcp_network(setup.links);
  };
  const auto stranger = need(local_node::open(setup.settings, types, machine));
  log(log_level::warning, "fault: the stranger '" + setup.settings.name + "' listens on " + address);
  const instant end = system_clock().now() + strike.length;
  while (system_clock().now() < end && !stranger->fatal() && wait_for(10ms, interrupt)) continue;
  const auto cause = stranger->fatal();
  log(log_level::warning, "fault: the stranger goes" + (cause ? ": " + cause->message : ""));
}

}  // namespace meander
