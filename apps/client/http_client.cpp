#include "apps/client/http_client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "apps/client/failure_json.hpp"
#include "storage/base/http/client.hpp"
#include "storage/base/http/url.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;
using stage = http_outcome::stage;

constexpr std::size_t max_reply_bytes = std::size_t{256} << 20;

http_outcome broken(const http_endpoint& node, const http::outcome& ended) {
  using kind = failure::kind;
  using problem = http::outcome::problem;
  const std::string url = node.url();
  const auto unsent = [](kind what, const std::string& message) {
    return http_outcome{stage::unsent, failure{what, message}};
  };
  const std::string distrust = "the certificate of " + url + " is not trusted: ";
  switch (ended.what) {
    case problem::unusable:
      return unsent(kind::conflict, ended.detail);
    case problem::no_connection:
      return unsent(kind::unavailable, "cannot connect to " + url + "; is a node running there?");
    case problem::no_handshake:
      return unsent(kind::unavailable, "no TLS handshake with " + url + "; does it serve HTTPS?");
    case problem::bad_tls_file:
      return unsent(kind::conflict,
                    node.authority_file.empty()
                        ? "the system's authorities cannot be loaded; give --tls DIR or --ca FILE"
                        : node.authority_file + " holds no certificate");
    case problem::untrusted:
      return unsent(kind::conflict,
                    distrust + ended.detail + "; give the cluster's authority with --tls DIR or --ca FILE");
    case problem::wrong_name:
      return unsent(
          kind::conflict,
          distrust + fmt::format("it does not name '{0}'; `meander certs DIR NODE={0}` makes one that does",
                                 node.address.host));
    default:
      return {stage::unanswered, failure{kind::unavailable, url + " did not answer, or broke off"}};
  }
}

}  // namespace

http_outcome call_node(const http_endpoint& node, const http_call& call) {
  http::request request{.url = node.url() + call.path,
                        .connect_timeout = std::min<std::chrono::milliseconds>(call.timeout, 5s),
                        .silence = call.timeout,
                        .stop = call.stop};
  if (call.method != "GET") {
    request.body = call.body;
    request.headers.emplace_back("Content-Type", "application/json");
  }
  if (!node.token.empty()) request.headers.emplace_back("Authorization", "Bearer " + node.token);
  std::string body;
  request.receive = [&](int status, std::string_view bytes) {
    return status == 200 && call.receive ? call.receive(bytes) : body.append(bytes).size() <= max_reply_bytes;
  };

  const http::outcome ended = http::client({.authority = node.authority_file}).send(request);
  if (ended.what != http::outcome::problem::none || body.size() > max_reply_bytes) return broken(node, ended);
  const int status = ended.status;
  if (status == 200) return {.body = std::move(body)};
  // A proxy in between answers for a node that is down.
  const auto kind = status >= 502 && status <= 504 ? failure::kind::unavailable : failure::kind::conflict;
  return {.body = read_failure(body).value_or(
              failure{kind, fmt::format("{} answered with status {}, and not as a Meander node does",
                                        node.url(), status)})};
}

result<http_endpoint> endpoint_at(const std::string& url, std::string authority_file, std::string token) {
  const auto parsed = http::parse_url(url);
  if (!parsed || parsed->target != "/" ||
      !(parsed->scheme.empty() || parsed->scheme == "http" || parsed->scheme == "https")) {
    return failure{failure::kind::invalid,
                   "expected http://HOST:PORT, https://HOST:PORT or HOST:PORT, not '" + url + "'"};
  }
  const bool has_credentials =
      !authority_file.empty() || (!token.empty() && !http::is_loopback_host(parsed->host));
  return http_endpoint{{parsed->host, parsed->port.value_or(7480)},
                       parsed->scheme.empty() ? has_credentials : parsed->scheme == "https",
                       std::move(authority_file),
                       std::move(token)};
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
