#include "apps/server/overlay_api.hpp"

#include "apps/forms/json_parts.hpp"

namespace meander {
namespace {

json_parts::json overlay_form(const link_status& link) {
  return {{"to", link.to},
          {"up", link.up},
          {"events", link.events},
          {"bytes", link.bytes},
          {"advertisements", link.advertisements}};
}

json_parts::json overlay_form(const event_log_status& log) {
  return {{"origin", log.origin}, {"owner", log.owner}, {"holders", log.holders}, {"served", log.served},
          {"start", log.start},   {"end", log.end},     {"bytes", log.bytes},     {"trouble", log.trouble}};
}

json_parts::json overlay_form(const change_status& change) {
  return {{"epoch", change.epoch},
          {"operation", change.is_removal ? "leave" : "join"},
          {"broker", change.broker},
          {"brokers", change.brokers},
          {"store_operations", change.store_operations},
          {"store_bytes", change.store_bytes}};
}

json_parts::json overlay_form(const broker_status& broker);

template <class Part>
json_parts::json overlay_form(const std::vector<Part>& parts) {
  json_parts::json list = json_parts::json::array();
  for (const Part& each : parts) list.push_back(overlay_form(each));
  return list;
}

json_parts::json overlay_form(const broker_status& broker) {
  return {{"name", broker.name},
          {"up", broker.up},
          {"epoch", broker.epoch},
          {"at_rest", broker.at_rest},
          {"links", overlay_form(broker.links)},
          {"subscriptions", broker.subscriptions},
          {"published", broker.published},
          {"delivered", broker.delivered},
          {"log_reads", broker.log_reads},
          {"log_read_events", broker.log_read_events},
          {"trouble", broker.trouble}};
}

http_reply show_overlay(const broker_port& port, const http_request& /*request*/) {
  const auto status = port.status();
  if (!status) return error_reply(status.error());
  return {.body = json_parts::line_of({{"epoch", status->epoch},
                                       {"pending", status->pending},
                                       {"at_rest", status->at_rest},
                                       {"brokers", overlay_form(status->brokers)},
                                       {"logs", overlay_form(status->logs)},
                                       {"changes", overlay_form(status->changes)}})};
}

http_reply epoch_reply(const result<std::uint64_t>& epoch) {
  return epoch ? http_reply{.body = json_parts::line_of({{"epoch", *epoch}})} : error_reply(epoch.error());
}

http_reply join_overlay(const broker_port& port, const http_request& request) {
  auto neighbors = json_parts::read_json<json_parts::names>(
      request.body.empty() ? "{}" : request.body, [](const json_parts::json& from) {
        auto named = from.value("neighbors", json_parts::names{});
        json_parts::allow_members(from, {"neighbors"});
        return named;
      });
  return neighbors ? epoch_reply(port.join(request.names[0], std::move(*neighbors)))
                   : error_reply(neighbors.error());
}

http_reply leave_overlay(const broker_port& port, const http_request& request) {
  const auto force = read_force(request.body);
  return force ? epoch_reply(port.leave(request.names[0], *force)) : error_reply(force.error());
}

http_reply accept_overlay_loss(const broker_port& port, const http_request& request) {
  return epoch_reply(port.accept_loss(request.names[0]));
}

}  // namespace

result<bool> read_force(const std::string& body) {
  return json_parts::read_json<bool>(body.empty() ? "{}" : body, [](const json_parts::json& from) {
    const bool is_forced = from.value("force", false);
    json_parts::allow_members(from, {"force"});
    return is_forced;
  });
}

std::vector<http_route> overlay_routes(const broker_port& port) {
  return {{"GET", "/v1/brokers", std::bind_front(show_overlay, port)},
          {"POST", "/v1/brokers/*/join", std::bind_front(join_overlay, port)},
          {"POST", "/v1/brokers/*/leave", std::bind_front(leave_overlay, port)},
          {"POST", "/v1/brokers/*/accept-loss", std::bind_front(accept_overlay_loss, port)}};
}

}  // namespace meander
