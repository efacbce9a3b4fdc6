#include "actors/runtime/net/address.hpp"

#include <algorithm>
#include <cctype>

#include "storage/base/http/url.hpp"

namespace meander {

bool is_host_name(std::string_view host) {
  return !host.empty() && host.size() <= 253 && std::ranges::all_of(host, [](unsigned char each) {
    return std::isalnum(each) != 0 || each == '-' || each == '_' || each == '.';
  });
}

result<host_and_port> parse_address(std::string_view address) {
  const auto parsed = http::parse_authority(address);
  if (parsed && parsed->port && (address.starts_with('[') || is_host_name(parsed->host)))
    return host_and_port{parsed->host, parsed->port.value_or(0)};
  return failure{failure::kind::invalid, "bad address '" + std::string(address) + "': " +
                                             (parsed ? "expected HOST:PORT" : parsed.error().message)};
}

std::string to_string(const host_and_port& address) {
  return http::authority_of(address.host, address.port);
}

bool is_loopback(std::string_view address) {
  const auto parsed = parse_address(address);
  return parsed && http::is_loopback_host(parsed->host);
}

}  // namespace meander
