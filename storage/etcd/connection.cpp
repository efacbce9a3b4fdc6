#include "storage/etcd/connection.hpp"

#include <httplib.h>

#include <charconv>

#include "storage/base/sigpipe_guard.hpp"

namespace meander {
namespace {

constexpr std::chrono::seconds send_timeout(1);
constexpr int first_error_status = 400;

struct endpoint {
  bool secure = false;
  std::string host;
  std::uint16_t port = 0;
};

std::optional<endpoint> parse_endpoint(std::string_view url) {
  endpoint parsed;
  parsed.secure = url.starts_with("https://");
  if (!parsed.secure && !url.starts_with("http://")) return std::nullopt;
  url.remove_prefix(url.find("//") + 2);
  if (url.ends_with('/')) url.remove_suffix(1);
  const auto colon = url.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto [end, error] = std::from_chars(url.data() + colon + 1, url.data() + url.size(), parsed.port);
  if (error != std::errc() || end != url.data() + url.size() || parsed.port == 0) return std::nullopt;
  auto host = url.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || host.find_first_of("/@[] ") != std::string_view::npos) return std::nullopt;
  parsed.host = host;
  return parsed;
}

failure wrong(std::string message) {
  return {failure::kind::invalid, std::move(message)};
}

result<std::unique_ptr<httplib::ClientImpl>> secure_client(const endpoint& server,
                                                           const etcd_settings& settings) {
  if (settings.certificate_file.empty() != settings.key_file.empty()) {
    return wrong("a client certificate for etcd needs both its certificate file and its key file");
  }
  auto client = std::make_unique<httplib::SSLClient>(server.host, server.port, settings.certificate_file,
                                                     settings.key_file);
  if (!client->is_valid()) {
    return wrong("cannot load " + settings.certificate_file + " and " + settings.key_file +
                 " as a PEM certificate and its key, for etcd");
  }
  if (!settings.ca_file.empty()) {
    if (SSL_CTX_load_verify_locations(client->ssl_context(), settings.ca_file.c_str(), nullptr) != 1) {
      return wrong("cannot load " + settings.ca_file + " as a PEM certificate authority, for etcd");
    }
    client->set_ca_cert_path(settings.ca_file);
  }
  client->enable_server_certificate_verification(true);
  return std::unique_ptr<httplib::ClientImpl>(std::move(client));
}

etcd_connection::outcome describe(httplib::Error error, bool secure) {
  switch (error) {
    case httplib::Error::Connection:
    case httplib::Error::ConnectionTimeout:
      return {"cannot connect", false};
    case httplib::Error::SSLConnection:
      return {"the TLS handshake failed", false};
    case httplib::Error::SSLLoadingCerts:
      return {"cannot load the certificate authorities", false};
    case httplib::Error::SSLServerVerification:
      return {"its certificate is not from a trusted authority, has expired, or names another host", false};
    default:
      return {secure ? "no answer, or it refused the client certificate" : "no answer", true};
  }
}

}  // namespace

result<std::unique_ptr<etcd_connection>> etcd_connection::make(const std::string& url,
                                                               const etcd_settings& settings) {
  const auto server = parse_endpoint(url);
  if (!server) return wrong("the etcd endpoint '" + url + "' is not http://HOST:PORT or https://HOST:PORT");
  if (server->secure) {
    auto client = secure_client(*server, settings);
    if (!client) return client.error();
    return std::make_unique<etcd_connection>(std::move(*client));
  }
  if (!settings.ca_file.empty() || !settings.certificate_file.empty() || !settings.key_file.empty()) {
    return wrong("TLS files are given for etcd, but the endpoint '" + url + "' is not https://");
  }
  return std::make_unique<etcd_connection>(std::make_unique<httplib::ClientImpl>(server->host, server->port));
}

etcd_connection::etcd_connection(std::unique_ptr<httplib::ClientImpl> client) : client_(std::move(client)) {
  client_->set_keep_alive(true);
  client_->set_tcp_nodelay(true);
  client_->set_connection_timeout(send_timeout);
  client_->set_write_timeout(send_timeout);
}

etcd_connection::~etcd_connection() {
  const sigpipe_guard guard;
  client_.reset();
}

etcd_connection::outcome etcd_connection::post(const std::string& path, const std::string& body,
                                               std::chrono::milliseconds silence, const receiver& receive) {
  httplib::Request request;
  request.method = "POST";
  request.path = path;
  request.body = body;
  request.set_header("Content-Type", "application/json");
  // A member that is cut off from the others then refuses calls and ends watches, rather than keep silent.
  request.set_header("Grpc-Metadata-Hasleader", "true");
  request.content_receiver = [&](const char* bytes, std::size_t size, std::uint64_t, std::uint64_t) {
    return receive({bytes, size});
  };
  client_->set_read_timeout(silence);

  const sigpipe_guard guard;
  httplib::Response response;
  auto error = httplib::Error::Success;
  // etcd follows the body of an error with HTTP trailers, on which cpp-httplib 0.11 fails and hangs up.
  if (client_->send(request, response, error) || response.status >= first_error_status) return {};
  const bool secure = dynamic_cast<httplib::SSLClient*>(client_.get()) != nullptr;
  return describe(error, secure);
}

void etcd_connection::interrupt() {
  const sigpipe_guard guard;
  client_->stop();
}

void interrupt_until(const std::vector<std::unique_ptr<etcd_connection>>& connections,
                     std::unique_lock<std::mutex>& guard, std::condition_variable& changed,
                     const bool& stopped) {
  // Repeated, since an interrupt is lost on a request that is just about to start.
  while (!stopped) {
    for (const auto& connection : connections) {
      if (connection) connection->interrupt();
    }
    changed.wait_for(guard, std::chrono::milliseconds(10));
  }
}

}  // namespace meander
