#include "apps/setup/bus_flags.hpp"

#include "apps/client/remote_gateway.hpp"
#include "apps/setup/client_flags.hpp"

namespace meander {

parameters bus_flags() {
  parameters flags = client_flags();
  flags.front().help += "; several, with commas, are tried in turn";
  return parameters{{"timeout", "DURATION", "Give up when no node has served for this long (default: 30s)"}} +
         flags;
}

std::unique_ptr<event_bus> open_bus(const arguments& given) {
  const std::chrono::milliseconds patience =
      given.has("timeout") ? given["timeout"].duration() : std::chrono::seconds(30);
  return bus_through(gateway_to(node_rotation(read_endpoints(given), patience)));
}

std::string event_name(const options& flag) {
  if (!flag) return "";
  if (const auto fit = check_event_name(flag.text()); !fit) flag.fail(fit.error().message);
  return flag.text();
}

}  // namespace meander
