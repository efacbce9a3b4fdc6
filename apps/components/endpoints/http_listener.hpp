#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "http_connection.hpp"
#include "location.hpp"
#include "request_queue.hpp"

namespace meander::endpoints {

/// What all connections of a listener share.
struct posting_service {
  request_queue& queue;
  std::optional<tls_identity> identity;
  /// Empty if none is asked for.
  std::string token;
  /// Of the bodies that are being received or answered.
  std::atomic<std::size_t> body_bytes = 0;
};

/// Serves the requests of one connection until it ends.
void serve_posts(http_connection& connection, posting_service& service);

/// Accepts connections, and gives each a thread.
class http_listener {
 public:
  static constexpr std::size_t max_connections = 256;

  /// Throws `setback` if it cannot listen there.
  http_listener(const location& where, posting_service& service);
  /// Lets answers that are under way reach their clients. Close the queue first.
  ~http_listener();
  http_listener(const http_listener&) = delete;
  http_listener& operator=(const http_listener&) = delete;

 private:
  struct visitor {
    int socket = -1;  ///< Closed, and -1 again, once the thread is done.
    std::jthread thread;
  };

  void accept_one(const std::stop_token& stop);
  void attend(visitor& client);

  posting_service& service_;
  int socket_;
  std::mutex mutex_;  ///< Guards the visitors' sockets.
  std::list<visitor> visitors_;
  std::jthread acceptor_;
};

}  // namespace meander::endpoints
