#include "storage/base/http/url.hpp"

#include <arpa/inet.h>
#include <uriparser/Uri.h>

#include <algorithm>
#include <charconv>
#include <memory>

namespace meander::http {

result<url> parse_authority(std::string_view text) {
  const auto bad = [](const char* why) { return failure{failure::kind::invalid, why}; };
  // RFC 3986, which the library follows, has no zones.
  const std::string_view bracketed = text.substr(0, text.starts_with('[') ? text.find(']') : 0);
  const std::size_t zone_start = std::min(bracketed.find('%'), bracketed.size());
  const std::string zone(bracketed.substr(zone_start));
  const std::string reference = "//" + std::string(text).erase(zone_start, zone.size());

  UriUriA parts{};
  if (uriParseSingleUriExA(&parts, reference.data(), reference.data() + reference.size(), nullptr) != 0)
    return bad("expected HOST:PORT, with an IPv6 address in brackets, as in [::1]:7400");
  const std::unique_ptr<UriUriA, void (*)(UriUriA*)> owner(&parts, uriFreeUriMembersA);
  if (parts.userInfo.first != nullptr)
    return bad("a URL cannot hold credentials; use `username` and `password`");
  if (parts.hostText.first == parts.hostText.afterLast || parts.hostData.ipFuture.first != nullptr ||
      text.find_first_of("/?#") != std::string_view::npos)
    return bad("expected a host name or an IP address, and then the port");

  url found{.host = std::string(parts.hostText.first, parts.hostText.afterLast) + zone};
  if (const auto [first, end] = parts.portText;
      first != nullptr && std::from_chars(first, end, found.port.emplace()).ec != std::errc{})
    return bad("the port must be a number from 0 to 65535");
  return found;
}

result<url> parse_url(std::string_view text) {
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte <= ' ' || byte >= 0x7f; }))
    return failure{failure::kind::invalid,
                   "in a URL, spaces and characters beyond ASCII must be percent-encoded"};
  // The library would refuse queries that servers take, such as ?filter[a]=1|2, so it gets the authority
  // alone.
  text = text.substr(0, text.find('#'));
  const std::size_t scheme_end = text.find("://");
  const std::string_view rest = scheme_end == std::string_view::npos ? text : text.substr(scheme_end + 3);
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?"));
  auto found = parse_authority(authority);
  if (!found) return found;
  if (scheme_end != std::string_view::npos) found->scheme = text.substr(0, scheme_end);
  found->target = rest.substr(authority.size());
  if (!found->target.starts_with('/')) found->target.insert(found->target.begin(), '/');
  return found;
}

std::string authority_of(const std::string& host, int port) {
  return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + std::to_string(port);
}

bool is_loopback_host(const std::string& host) {
  if (in_addr ipv4{}; ::inet_pton(AF_INET, host.c_str(), &ipv4) == 1) return ntohl(ipv4.s_addr) >> 24 == 127;
  if (in6_addr ipv6{}; ::inet_pton(AF_INET6, host.c_str(), &ipv6) == 1) return IN6_IS_ADDR_LOOPBACK(&ipv6);
  return host == "localhost";
}

}  // namespace meander::http
