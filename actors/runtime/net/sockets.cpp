#include "actors/runtime/net/sockets.hpp"

// clang-format off
#include <utility>  // Boost 1.74's Asio uses it without including it.
// clang-format on

#include <fcntl.h>
#include <netinet/tcp.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/host_name.hpp>
#include <boost/asio/ip/tcp.hpp>

namespace meander {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

/// What `attempt` makes of the first IP address for which it does not throw.
template <class Made>
result<Made> try_endpoints(const std::string& action, const std::string& address, const auto& attempt) {
  const auto parsed = parse_address(address);
  if (!parsed) return parsed.error();
  boost::system::error_code error;
  asio::io_context resolving;
  for (const auto& each : tcp::resolver(resolving).resolve(parsed->host, std::to_string(parsed->port),
                                                           tcp::resolver::numeric_service, error)) {
    try {
      asio::io_context context;
      return attempt(context, each);
    } catch (const boost::system::system_error& failed) {
      error = failed.code();
    }
    // Going on would let two nodes listen on one name, one of them for IPv4 and one for IPv6.
    if (error == asio::error::address_in_use) break;
  }
  return failure{failure::kind::unavailable, "cannot " + action + " " + address + ": " + error.message()};
}

descriptor released(auto& socket) {
  socket.native_non_blocking(true);
  fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
  return descriptor(socket.release());
}

void set_option(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

}  // namespace

result<listening_socket> listen_on(const std::string& address) {
  return try_endpoints<listening_socket>("listen on", address, [](asio::io_context& context, const auto& at) {
    tcp::acceptor acceptor(context, at.endpoint());
    const tcp::endpoint bound = acceptor.local_endpoint();
    return listening_socket{
        released(acceptor),
        {bound.address().is_unspecified() ? asio::ip::host_name() : at.host_name(), bound.port()}};
  });
}

result<descriptor> connect_to(const std::string& address, duration timeout) {
  return try_endpoints<descriptor>(
      "connect to", address, [timeout](asio::io_context& context, const auto& to) {
        tcp::socket socket(context, to.endpoint().protocol());
        // Our port must not keep a restarting node on this machine from listening on it.
        socket.set_option(tcp::socket::reuse_address(true));
        boost::system::error_code error = asio::error::timed_out;
        socket.async_connect(to.endpoint(), [&error](const auto& outcome) { error = outcome; });
        context.run_for(timeout);
        // When nobody listens on a local port, the kernel may pick that very port and connect it to itself.
        if (!error && socket.local_endpoint() == to.endpoint()) error = asio::error::connection_refused;
        if (error) throw boost::system::system_error(error);
        return released(socket);
      });
}

void tune_for_link(int socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  // Unlike a small send buffer, this does not limit the bytes in flight, and so the speed of a long link.
  set_option(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, 128 << 10);
  fcntl(socket, F_SETFD, FD_CLOEXEC);
}

}  // namespace meander
