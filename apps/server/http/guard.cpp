#include "apps/server/http/guard.hpp"

#include <cctype>

#include "storage/base/http/headers.hpp"
#include "storage/base/http/url.hpp"

namespace meander {
namespace {

std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

/// The port is not checked, since a tunnel or a container's port mapping changes it.
bool is_ours(const guard_rules& rules, const std::string& host) {
  const auto address = http::parse_authority(host);
  return address && (http::is_loopback_host(address->host) || rules.is_own_host(address->host));
}

std::optional<http_reply> check_token(const std::string& token, const std::string& authorization) {
  const auto given = http::bearer_token(authorization);
  if (!given) {
    return error_reply(401,
                       "this node asks for its token; give --tls DIR, --token-file FILE or MEANDER_TOKEN, "
                       "or the header 'Authorization: Bearer TOKEN'");
  }
  if (!http::same_secret(*given, token)) return error_reply(401, "the token is wrong");
  return std::nullopt;
}

std::optional<http_reply> check_body(const header_reader& header) {
  const std::string type = lower_case(header("Content-Type"));
  const std::string medium = type.substr(0, type.find_first_of("; "));
  if (medium != "application/json" && medium != "application/x-ndjson") {
    return error_reply(415, "a write needs the header 'Content-Type: application/json'");
  }
  // The limit on bodies counts bytes as they arrive, so none may grow afterwards.
  if (!header("Content-Encoding").empty()) return error_reply(415, "compressed bodies are not accepted");
  return std::nullopt;
}

}  // namespace

std::optional<http_reply> screen_request(const guard_rules& rules, const std::string& method,
                                         bool needs_token, const header_reader& header) {
  const std::string host = lower_case(header("Host"));
  if (!is_ours(rules, host)) return error_reply(403, "the Host '" + host + "' is not a name of this node");
  const std::string origin = lower_case(header("Origin"));
  // An <img> or a <script> sends no Origin. A link from elsewhere may still open the dashboard's page.
  const bool from_other_site = needs_token && header("Sec-Fetch-Site").ends_with("-site");
  if (from_other_site || (!origin.empty() && origin != (rules.tls ? "https://" : "http://") + host)) {
    return error_reply(403, "pages from another origin may not use this API");
  }
  if (needs_token && !rules.token.empty()) {
    if (auto refused = check_token(rules.token, header("Authorization"))) return refused;
  }
  return method == "GET" ? std::nullopt : check_body(header);
}

}  // namespace meander
