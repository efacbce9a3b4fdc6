#include "apps/meander/http/server.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <strings.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include <meander/error.hpp>

#include "storage/base/log.hpp"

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
  std::unique_ptr<http_server> server(new http_server);
  if (!settings.certificate_file.empty()) {
    try {
      server->identity_ = tls_identity::load(settings.certificate_file, settings.key_file);
    } catch (const fatal_error& cause) {
      return failure{failure::kind::invalid, cause.what()};
    }
  }
  auto listener = listen_on(to_string(settings.listen));
  if (!listener) return failure{listener.error().what, "HTTP: " + listener.error().message};
  server->listener_ = std::move(listener->socket);
  server->address_ = {.host = settings.listen.host, .port = listener->reached_at.port};

  const auto is_own_host = [names = settings.host_names, identity = server->identity_,
                            exposed = !is_loopback(to_string(settings.listen))](const std::string& host) {
    const auto same = [&](const std::string& name) { return ::strcasecmp(name.c_str(), host.c_str()) == 0; };
    return std::ranges::any_of(names, same) || (exposed && is_ip_address(host)) ||
           (identity && identity->names(host));
  };
  server->service_.rules = {
      .tls = server->identity_.has_value(), .is_own_host = is_own_host, .token = settings.token};
  return server;
}

http_server::~http_server() {
  acceptor_.request_stop();
  ::shutdown(listener_.get(), SHUT_RDWR);
  if (acceptor_.joinable()) acceptor_.join();
  {
    // One of the replies may be to the very request that ends this process.
    std::unique_lock lock(mutex_);
    const auto busy = [](const visit& client) {
      return client.socket && client.at == visit::stage::admitted;
    };
    visit_ended_.wait_for(lock, 300ms, [&] { return std::ranges::none_of(visits_, busy); });
    for (const visit& client : visits_) {
      if (client.socket) ::shutdown(client.socket.get(), SHUT_RDWR);
    }
  }
  for (visit& client : visits_) client.thread.join();
}

void http_server::serve(std::vector<http_route> routes) {
  service_.routes = std::move(routes);
  acceptor_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) accept_one(stop);
  });
}

void http_server::accept_one(const std::stop_token& stop) {
  pollfd arrival{.fd = listener_.get(), .events = POLLIN};
  ::poll(&arrival, 1, -1);
  descriptor socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket) {
    // Most likely the process is out of descriptors, and trying again at once would only spin.
    if (!stop.stop_requested()) std::this_thread::sleep_for(20ms);
    return;
  }
  const int on = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const std::lock_guard lock(mutex_);
  if (!make_room()) return;
  visit& client = visits_.emplace_back();
  client.socket = std::move(socket);
  try {
    client.thread = std::thread([this, &client] { attend(client); });
  } catch (const std::system_error& error) {
    visits_.pop_back();
    log(log_level::warning, std::string("cannot serve an HTTP client: ") + error.what());
  }
}

bool http_server::make_room() {
  visits_.remove_if([](visit& client) {
    if (!client.socket) client.thread.join();
    return !client.socket;
  });
  const auto present = [](const visit& client) { return client.at != visit::stage::leaving; };
  const auto requests = std::ranges::count_if(visits_, present) - service_.subscriptions;
  if (std::cmp_less(requests, max_connections)) return true;
  const auto oldest = std::ranges::find(visits_, visit::stage::arriving, &visit::at);
  if (oldest == visits_.end()) return false;
  oldest->at = visit::stage::leaving;
  ::shutdown(oldest->socket.get(), SHUT_RDWR);
  return true;
}

void http_server::attend(visit& client) {
  const auto admitted = [&] {
    const std::lock_guard lock(mutex_);
    client.at = visit::stage::admitted;
  };
  try {
    http_connection connection(client.socket.get());
    connection.allow(max_http_head_bytes, 10s);
    const bool tls = connection.opens_with_tls();
    if (tls != identity_.has_value()) {
      send_unasked(connection,
                   error_reply(403, tls ? "this node serves plain HTTP"
                                        : "this node serves HTTPS; use https:// and give --tls DIR"));
    } else if (!tls || connection.accept_tls(*identity_)) {
      exchange_one(connection, service_, admitted);
    }
    connection.finish();
  } catch (const std::exception& error) {
    log(log_level::warning, std::string("an HTTP request failed: ") + error.what());
  }
  const std::lock_guard lock(mutex_);
  client.socket = descriptor();
  visit_ended_.notify_all();
}

}  // namespace meander
