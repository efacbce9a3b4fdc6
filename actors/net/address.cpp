#include "actors/net/address.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace meander {
namespace {

bool is_ipv6_literal(std::string_view host) {
  in6_addr parsed{};
  const std::string without_zone(host.substr(0, host.find('%')));
  return inet_pton(AF_INET6, without_zone.c_str(), &parsed) == 1;
}

}  // namespace

bool is_host_name(std::string_view host) {
  return !host.empty() && host.size() <= 253 && std::ranges::all_of(host, [](unsigned char each) {
    return std::isalnum(each) != 0 || each == '-' || each == '_' || each == '.';
  });
}

result<host_and_port> parse_address(std::string_view address) {
  const auto bad = [&](const char* why) {
    return failure{failure::kind::invalid, "bad address '" + std::string(address) + "': " + why};
  };
  const auto colon = address.rfind(':');
  if (colon == std::string_view::npos || address.ends_with(']')) return bad("expected HOST:PORT");

  auto host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
    if (!is_ipv6_literal(host)) return bad("the brackets do not hold an IPv6 address");
  } else if (!is_host_name(host)) {
    return bad(is_ipv6_literal(host) ? "an IPv6 address goes in brackets, as in [::1]:7400"
                                     : "expected a host name or an IP address before the port");
  }

  std::uint16_t port = 0;
  const char* const end = address.data() + address.size();
  const auto read = std::from_chars(address.data() + colon + 1, end, port);
  if (read.ec != std::errc{} || read.ptr != end) return bad("the port must be a number from 0 to 65535");
  return host_and_port{std::string(host), port};
}

std::string to_string(const host_and_port& address) {
  const bool ipv6 = address.host.find(':') != std::string::npos;
  return (ipv6 ? "[" + address.host + "]" : address.host) + ":" + std::to_string(address.port);
}

bool is_loopback(std::string_view address) {
  const auto parsed = parse_address(address);
  if (!parsed) return false;
  const char* const host = parsed->host.c_str();
  if (in_addr ipv4{}; inet_pton(AF_INET, host, &ipv4) == 1) return ntohl(ipv4.s_addr) >> 24 == 127;
  if (in6_addr ipv6{}; inet_pton(AF_INET6, host, &ipv6) == 1) return IN6_IS_ADDR_LOOPBACK(&ipv6);
  return parsed->host == "localhost";
}

}  // namespace meander
