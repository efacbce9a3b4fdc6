#include "actors/net/sockets.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <system_error>

namespace meander {
namespace {

using address_list = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

result<address_list> resolve(const host_and_port& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int error = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &first);
  if (error != 0) return failure{failure::kind::unavailable, gai_strerror(error)};
  return address_list(first, freeaddrinfo);
}

descriptor open_socket(const addrinfo& address) {
  return descriptor(socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

void set_option(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

union socket_address {
  sockaddr_in6 ipv6;
  sockaddr_in ipv4;
  sockaddr any;
};

socket_address local_address(int socket) {
  socket_address address{};
  socklen_t size = sizeof address;
  getsockname(socket, &address.any, &size);
  return address;
}

std::string machine_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

host_and_port reachable_address(int socket, const std::string& host) {
  const auto bound = local_address(socket);
  const bool ipv4 = bound.any.sa_family == AF_INET;
  const bool wildcard =
      ipv4 ? bound.ipv4.sin_addr.s_addr == INADDR_ANY : IN6_IS_ADDR_UNSPECIFIED(&bound.ipv6.sin6_addr);
  return {wildcard ? machine_name() : host, ntohs(ipv4 ? bound.ipv4.sin_port : bound.ipv6.sin6_port)};
}

/// Returns 0 or an errno value.
int connect_within(int socket, const addrinfo& address, duration timeout) {
  // Our port must not keep a restarting node on this machine from listening on it.
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (connect(socket, address.ai_addr, address.ai_addrlen) != 0 && errno != EINPROGRESS) return errno;
  pollfd writable{.fd = socket, .events = POLLOUT};
  const auto timeout_ms = std::chrono::duration_cast<std::chrono::milliseconds>(timeout).count();
  int ready = 0;
  do {
    ready = poll(&writable, 1, static_cast<int>(timeout_ms));
  } while (ready < 0 && errno == EINTR);
  if (ready <= 0) return ready == 0 ? ETIMEDOUT : errno;

  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size);
  // When nobody listens on a local port, the kernel may pick that very port and connect it to itself.
  const auto local = local_address(socket);
  if (error == 0 && std::memcmp(&local, address.ai_addr, address.ai_addrlen) == 0) return ECONNREFUSED;
  return error;
}

}  // namespace

result<listening_socket> listen_on(const std::string& address) {
  const auto cannot = [&](const std::string& why) {
    return failure{failure::kind::unavailable, "cannot listen on " + address + ": " + why};
  };
  const auto parsed = parse_address(address);
  if (!parsed) return parsed.error();
  const auto candidates = resolve(*parsed);
  if (!candidates) return cannot(candidates.error().message);

  int error = 0;
  // Going on after EADDRINUSE would let two nodes listen on one name, one of them for IPv4 and one for IPv6.
  for (const auto* each = candidates->get(); each != nullptr && error != EADDRINUSE; each = each->ai_next) {
    auto socket = open_socket(*each);
    if (socket.get() >= 0) {
      set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
      if (bind(socket.get(), each->ai_addr, each->ai_addrlen) == 0 && listen(socket.get(), SOMAXCONN) == 0) {
        auto reached_at = reachable_address(socket.get(), parsed->host);
        return listening_socket{std::move(socket), std::move(reached_at)};
      }
    }
    error = errno;
  }
  return cannot(std::generic_category().message(error));
}

result<descriptor> connect_to(const std::string& address, duration timeout) {
  const auto cannot = [&](const std::string& why) {
    return failure{failure::kind::unavailable, "cannot connect to " + address + ": " + why};
  };
  const auto parsed = parse_address(address);
  if (!parsed) return parsed.error();
  const auto candidates = resolve(*parsed);
  if (!candidates) return cannot(candidates.error().message);

  int error = 0;
  for (const auto* each = candidates->get(); each != nullptr; each = each->ai_next) {
    auto socket = open_socket(*each);
    error = socket.get() < 0 ? errno : connect_within(socket.get(), *each, timeout);
    if (error == 0) return socket;
  }
  return cannot(std::generic_category().message(error));
}

void tune_for_link(int socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  // Unlike a small send buffer, this does not limit the bytes in flight, and so the speed of a long link.
  set_option(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, 128 << 10);
  fcntl(socket, F_SETFD, FD_CLOEXEC);
}

}  // namespace meander
