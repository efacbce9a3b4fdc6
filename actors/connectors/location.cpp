#include "actors/connectors/location.hpp"

#include <meander/error.hpp>

#include "storage/base/http/url.hpp"

namespace meander::endpoints {
namespace {

location location_of(const result<http::url>& parsed, bool tls, int default_port) {
  if (!parsed) throw record_error(parsed.error().message);
  const int port = parsed->port.value_or(default_port);
  if (port == 0) throw record_error("expected a host and a port from 1 to 65535, as in 127.0.0.1:8080");
  return {tls, parsed->host, port, parsed->target};
}

}  // namespace

std::string location::describe() const {
  return http::authority_of(host, port);
}

location parse_url(std::string_view text, const url_scheme& scheme) {
  const std::string name(scheme.name);
  const auto parsed = http::parse_url(text);
  const bool tls = parsed && parsed->scheme == name + "s";
  if (parsed && !tls && parsed->scheme != name)
    throw record_error("expected a URL that starts with " + name + ":// or " + name + "s://");
  return location_of(parsed, tls, tls ? scheme.tls_port : scheme.port);
}

location location_from(const options& option, const url_scheme* scheme) {
  try {
    return scheme != nullptr ? parse_url(option.text(), *scheme)
                             : location_of(http::parse_authority(option.text()), false, 0);
  } catch (const record_error& error) {
    option.fail(error.what());
  }
}

}  // namespace meander::endpoints
