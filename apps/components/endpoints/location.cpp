#include "location.hpp"

#include <algorithm>
#include <charconv>

#include <meander/error.hpp>

namespace meander::endpoints {

std::string location::describe() const {
  return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + std::to_string(port);
}

location parse_host(std::string_view text, int default_port) {
  location found{.port = default_port};
  const std::size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  if (colon != std::string_view::npos) {
    const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), found.port);
    if (error != std::errc{} || end != text.end()) found.port = 0;
    text = text.substr(0, colon);
  }
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  found.host = bracketed ? text.substr(1, text.size() - 2) : text;
  if (found.host.empty() || found.host.find_first_of(bracketed ? "/@ " : "/@ :[]") != std::string::npos ||
      found.port < 1 || found.port > 65535) {
    throw record_error("expected a host and a port from 1 to 65535, as in 127.0.0.1:8080");
  }
  return found;
}

location parse_url(std::string_view text, const url_scheme& scheme) {
  const std::string name(scheme.name);
  const bool tls = text.starts_with(name + "s://");
  if (!tls && !text.starts_with(name + "://")) {
    throw record_error("expected a URL that starts with " + name + ":// or " + name + "s://");
  }
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte <= ' ' || byte >= 0x7f; })) {
    throw record_error("in a URL, spaces and characters beyond ASCII must be percent-encoded");
  }
  text = text.substr(0, text.find('#')).substr(text.find("//") + 2);
  const std::string_view authority = text.substr(0, text.find_first_of("/?"));
  if (authority.find('@') != std::string_view::npos) {
    throw record_error("a URL cannot hold credentials; use `username` and `password`");
  }
  location found = parse_host(authority, tls ? scheme.tls_port : scheme.port);
  found.tls = tls;
  found.target = text.substr(authority.size());
  if (!found.target.starts_with('/')) found.target.insert(0, "/");
  return found;
}

location location_from(const options& option, const url_scheme* scheme) {
  try {
    return scheme != nullptr ? parse_url(option.text(), *scheme) : parse_host(option.text());
  } catch (const record_error& error) {
    option.fail(error.what());
  }
}

}  // namespace meander::endpoints
