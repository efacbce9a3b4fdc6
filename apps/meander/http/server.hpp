#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "actors/net/sockets.hpp"
#include "apps/meander/http/exchange.hpp"
#include "storage/base/descriptor.hpp"

namespace meander {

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

/// Serves one request per connection, each on a thread of its own: an idle server has a single sleeping
/// thread, and no client waits for another. When it is full, the oldest connection that has yet to deliver an
/// acceptable request makes room.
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
  std::string url() const { return (identity_ ? "https://" : "http://") + to_string(address()); }

 private:
  struct visit {
    enum class stage : std::uint8_t { arriving, admitted, leaving };

    descriptor socket;  ///< Closed once the thread is done.
    stage at = stage::arriving;
    std::thread thread;
  };

  http_server() = default;
  void accept_one(const std::stop_token& stop);
  bool make_room();
  void attend(visit& client);

  descriptor listener_;
  host_and_port address_;
  std::optional<tls_identity> identity_;
  http_service service_;
  std::mutex mutex_;  ///< Guards visits_.
  std::condition_variable visit_ended_;
  std::list<visit> visits_;
  std::jthread acceptor_;
};

}  // namespace meander
