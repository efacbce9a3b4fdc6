#include "apps/client/remote_gateway.hpp"

#include <fmt/core.h>

#include <random>
#include <stdexcept>

#include <meander/client.hpp>
#include <meander/source.hpp>

namespace meander {

using namespace std::chrono_literals;

result<std::string> node_rotation::attempt(const http_call& request) {
  http_outcome outcome = call_node(current(), request);
  if (outcome.reached != http_outcome::stage::unsent) ever_reached_ = true;
  return std::move(outcome.body);
}

bool node_rotation::retries(const failure& cause, const std::stop_token& stop) {
  if (cause.what != failure::kind::unavailable) return false;
  const auto now = std::chrono::steady_clock::now();
  if (failures_++ == 0) failing_since_ = now;
  // Where no node has ever been reached, the address is more likely wrong than the cluster in trouble.
  const auto limit = ever_reached_ ? patience_ : std::min<std::chrono::milliseconds>(patience_, 3s);
  if (failures_ >= nodes_.size() && now - failing_since_ >= limit) return false;
  current_ = (current_ + 1) % nodes_.size();
  return wait_for(failures_ < nodes_.size() ? 0ms : 100ms, stop);
}

result<std::string> node_rotation::call(const http_call& request) {
  for (;;) {
    auto body = attempt(request);
    if (body) served();
    if (body || !retries(body.error(), request.stop)) return body;
  }
}

event_gateway gateway_to(const node_rotation& nodes) {
  const auto forget = [nodes](const std::string& name) {
    const auto body = node_rotation(nodes).call(
        {.method = "POST", .path = "/v1/subscriptions/" + path_segment(name) + "/forget"});
    return body ? result<>() : body.error();
  };
  return {std::bind_front(open_remote_publication, nodes), std::bind_front(open_remote_subscription, nodes),
          forget};
}

std::string unique_name() {
  std::random_device entropy;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", entropy(), entropy(), entropy(), entropy());
}

std::unique_ptr<event_bus> connect(const client_options& cluster) {
  if (cluster.nodes.empty()) throw std::invalid_argument("a client needs the address of a node");
  const std::string token = cluster.token.substr(0, cluster.token.find_first_of("\r\n"));
  std::vector<http_endpoint> nodes;
  for (const std::string& url : cluster.nodes) {
    auto node = endpoint_at(url, cluster.authority_file, token);
    if (!node) throw std::invalid_argument(node.error().message);
    nodes.push_back(std::move(*node));
  }
  return bus_through(gateway_to(node_rotation(std::move(nodes), cluster.patience)));
}

}  // namespace meander
