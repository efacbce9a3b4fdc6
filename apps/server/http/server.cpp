#include "apps/server/http/server.hpp"

#include <arpa/inet.h>
#include <strings.h>

#include <algorithm>
#include <utility>

#include "storage/base/http/server.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

/// No name server can make a page's own origin an IP address that is not its own.
bool is_ip_address(const std::string& host) {
  in6_addr ignored{};
  return ::inet_pton(AF_INET, host.c_str(), &ignored) == 1 ||
         ::inet_pton(AF_INET6, host.c_str(), &ignored) == 1;
}

}  // namespace

result<std::unique_ptr<http_server>> http_server::bind(const http_settings& settings) {
  auto bound = http::server::bind({.host = settings.listen.host,
                                   .port = settings.listen.port,
                                   .certificate_file = settings.certificate_file,
                                   .key_file = settings.key_file,
                                   .max_head_bytes = max_http_head_bytes,
                                   .max_connections = max_connections,
                                   .makes_room = true,
                                   // One of the replies may be to the very request that ends this process.
                                   .grace = 300ms});
  if (!bound) return failure{bound.error().what, "HTTP: " + bound.error().message};
  std::unique_ptr<http_server> api(new http_server);
  api->server_ = std::move(*bound);
  api->address_ = {.host = settings.listen.host, .port = api->server_->port()};

  const auto is_own_host = [names = settings.host_names, server = api->server_.get(),
                            exposed = !is_loopback(to_string(settings.listen))](const std::string& host) {
    const auto same = [&](const std::string& name) { return ::strcasecmp(name.c_str(), host.c_str()) == 0; };
    return std::ranges::any_of(names, same) || (exposed && is_ip_address(host)) ||
           server->is_certified_for(host);
  };
  api->service_.rules = {
      .tls = !settings.certificate_file.empty(), .is_own_host = is_own_host, .token = settings.token};
  return api;
}

http_server::~http_server() = default;

void http_server::serve(std::vector<http_route> routes) {
  service_.routes = std::move(routes);
  server_->serve(routed_service(service_));
}

}  // namespace meander
