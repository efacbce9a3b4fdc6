#include "http_listener.hpp"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include <meander/source.hpp>

#include "retries.hpp"

namespace meander::endpoints {
namespace {

void switch_on(int socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket, level, option, &on, sizeof on);
}

int listening_socket(const location& where) {
  const auto cannot = [&](const std::string& cause) {
    return setback("cannot listen on " + where.describe() + ": " + cause);
  };
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          ::getaddrinfo(where.host.c_str(), std::to_string(where.port).c_str(), &hints, &found)) {
    throw cannot(::gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, ::freeaddrinfo);
  const int socket = ::socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (socket < 0) throw cannot(std::generic_category().message(errno));
  switch_on(socket, SOL_SOCKET, SO_REUSEADDR);
  if (::bind(socket, found->ai_addr, found->ai_addrlen) == 0 && ::listen(socket, SOMAXCONN) == 0)
    return socket;
  const int error = errno;
  ::close(socket);
  throw cannot(std::generic_category().message(error));
}

}  // namespace

http_listener::http_listener(const location& where, posting_service& service)
    : service_(service), socket_(listening_socket(where)), acceptor_([this](const std::stop_token& stop) {
        while (!stop.stop_requested()) accept_one(stop);
      }) {}

http_listener::~http_listener() {
  acceptor_.request_stop();
  ::shutdown(socket_, SHUT_RDWR);
  acceptor_.join();
  ::close(socket_);
  std::unique_lock lock(mutex_);
  for (const visitor& client : visitors_) {
    if (client.socket >= 0) ::shutdown(client.socket, SHUT_RD);
  }
  lock.unlock();
  visitors_.clear();
}

void http_listener::accept_one(const std::stop_token& stop) {
  pollfd arrival{.fd = socket_, .events = POLLIN};
  ::poll(&arrival, 1, -1);
  std::unique_lock lock(mutex_);
  visitors_.remove_if([](const visitor& client) { return client.socket < 0; });
  const bool has_room = visitors_.size() < max_connections;
  const int socket = has_room ? ::accept4(socket_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC) : -1;
  if (socket < 0) {
    // The client waits in the system's queue.
    lock.unlock();
    wait_for(std::chrono::milliseconds(20), stop);
    return;
  }
  switch_on(socket, IPPROTO_TCP, TCP_NODELAY);
  visitor& client = visitors_.emplace_back(visitor{socket});
  try {
    client.thread = std::jthread([this, &client] { attend(client); });
  } catch (const std::system_error&) {
    ::close(std::exchange(client.socket, -1));
  }
}

void http_listener::attend(visitor& client) {
  try {
    http_connection connection(client.socket);
    serve_posts(connection, service_);
    connection.finish();
  } catch (const std::exception&) {
    // The client sees its connection end without an answer, and sends again.
  }
  const std::lock_guard lock(mutex_);
  ::close(std::exchange(client.socket, -1));
}

}  // namespace meander::endpoints
