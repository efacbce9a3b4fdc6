#include "apps/client/http_client.hpp"

#include <fmt/core.h>
#include <httplib.h>

#include "apps/client/failure_json.hpp"
#include "storage/base/sigpipe_guard.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;
using stage = http_outcome::stage;

constexpr std::size_t max_reply_bytes = std::size_t{256} << 20;

std::unique_ptr<httplib::ClientImpl> client_for(const http_endpoint& node) {
  if (!node.tls) return std::make_unique<httplib::ClientImpl>(node.address.host, node.address.port);
  auto client = std::make_unique<httplib::SSLClient>(node.address.host, node.address.port);
  client->enable_server_certificate_verification(true);
  if (!node.authority_file.empty()) client->set_ca_cert_path(node.authority_file);
  return client;
}

std::string distrust(const http_endpoint& node, const httplib::ClientImpl& client) {
  const long verdict = dynamic_cast<const httplib::SSLClient&>(client).get_openssl_verify_result();
  if (verdict == X509_V_OK) {
    return fmt::format("it does not name '{0}'; `meander certs DIR NODE={0}` makes one that does",
                       node.address.host);
  }
  return fmt::format("{}; give the cluster's authority with --tls DIR or --ca FILE",
                     X509_verify_cert_error_string(verdict));
}

http_outcome broken(const http_endpoint& node, const httplib::ClientImpl& client, httplib::Error error) {
  using kind = failure::kind;
  const std::string url = node.url();
  switch (error) {
    case httplib::Error::Connection:
    case httplib::Error::ConnectionTimeout:
      return {stage::unsent,
              failure{kind::unavailable, "cannot connect to " + url + "; is a node running there?"}};
    case httplib::Error::SSLConnection:
      return {stage::unsent,
              failure{kind::unavailable, "no TLS handshake with " + url + "; does it serve HTTPS?"}};
    case httplib::Error::SSLLoadingCerts:
      return {stage::unsent, failure{kind::conflict, node.authority_file + " holds no certificate"}};
    case httplib::Error::SSLServerVerification:
      return {stage::unsent, failure{kind::conflict, "the certificate of " + url +
                                                         " is not trusted: " + distrust(node, client)}};
    default:
      return {stage::unanswered, failure{kind::unavailable, url + " did not answer, or broke off"}};
  }
}

}  // namespace

http_outcome call_node(const http_endpoint& node, const http_call& call) {
  const sigpipe_guard guard;
  const auto client = client_for(node);
  const std::stop_callback break_off(call.stop, [&] { client->stop(); });
  client->set_connection_timeout(std::min<std::chrono::milliseconds>(call.timeout, 5s));
  client->set_read_timeout(call.timeout);
  client->set_write_timeout(call.timeout);
  client->set_tcp_nodelay(true);
  client->set_url_encode(false);
  client->set_decompress(false);

  httplib::Request request;
  request.method = call.method;
  request.path = call.path;
  request.body = call.body;
  if (call.method != "GET") request.set_header("Content-Type", "application/json");
  if (!node.token.empty()) request.set_header("Authorization", "Bearer " + node.token);

  int status = 0;
  std::string body;
  bool had_enough = false;
  request.response_handler = [&](const httplib::Response& response) {
    status = response.status;
    return true;
  };
  request.content_receiver = [&](const char* bytes, std::size_t size, std::uint64_t, std::uint64_t) {
    if (status != 200 || !call.receive) return body.append(bytes, size).size() <= max_reply_bytes;
    had_enough = !call.receive({bytes, size});
    return !had_enough;
  };

  const httplib::Result sent = client->send(request);
  if (!sent && !had_enough) return broken(node, *client, sent.error());
  if (status == 200) return {.body = std::move(body)};
  // A proxy in between answers for a node that is down.
  const auto kind = status >= 502 && status <= 504 ? failure::kind::unavailable : failure::kind::conflict;
  return {.body = read_failure(body).value_or(
              failure{kind, fmt::format("{} answered with status {}, and not as a Meander node does",
                                        node.url(), status)})};
}

result<http_endpoint> endpoint_at(const std::string& url, std::string authority_file, std::string token) {
  std::string rest = url;
  const std::size_t scheme_end = rest.find("://");
  const std::string scheme = scheme_end == std::string::npos ? "" : rest.substr(0, scheme_end);
  if (scheme_end != std::string::npos) rest.erase(0, scheme_end + 3);
  if (rest.ends_with('/')) rest.pop_back();
  if (rest.find(':') == std::string::npos || rest.ends_with(']')) rest += ":7480";

  const auto address = parse_address(rest);
  if (!address || !(scheme.empty() || scheme == "http" || scheme == "https")) {
    return failure{failure::kind::invalid,
                   "expected http://HOST:PORT, https://HOST:PORT or HOST:PORT, not '" + url + "'"};
  }
  const bool has_credentials = !authority_file.empty() || (!token.empty() && !is_loopback(rest));
  return http_endpoint{*address, scheme.empty() ? has_credentials : scheme == "https",
                       std::move(authority_file), std::move(token)};
}

std::string path_segment(std::string_view name) {
  std::string segment;
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain = std::isalnum(byte) != 0 || letter == '-' || letter == '_' || letter == '.';
    segment += plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return segment;
}

}  // namespace meander
