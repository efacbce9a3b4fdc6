#pragma once

#include <memory>
#include <string>
#include <vector>

#include "actors/runtime/net/sockets.hpp"
#include "apps/server/http/exchange.hpp"

namespace meander {

namespace http {
class server;
}

struct http_settings {
  host_and_port listen;
  /// Both or neither.
  std::string certificate_file;
  std::string key_file;
  /// Empty if none is asked for.
  std::string token;
  /// What a Host header may say besides loopback, the certificate's names and, beyond loopback, IP addresses.
  std::vector<std::string> host_names;
};

/// A node's API. It serves one request per connection. When it is full, the oldest connection that has yet to
/// deliver an acceptable request makes room.
class http_server {
 public:
  static constexpr std::size_t max_connections = 128;

  /// Takes the port at once. Clients wait until serve().
  static result<std::unique_ptr<http_server>> bind(const http_settings& settings);
  /// Gives replies under way a moment, closes every connection, and waits for running routes to return.
  ~http_server();

  /// Call it once. What the routes use must outlive the server.
  void serve(std::vector<http_route> routes);
  const host_and_port& address() const { return address_; }
  std::string url() const { return (service_.rules.tls ? "https://" : "http://") + to_string(address()); }

 private:
  http_server() = default;

  host_and_port address_;
  http_service service_;
  std::unique_ptr<http::server> server_;  ///< Uses service_, so it is destroyed first.
};

}  // namespace meander
