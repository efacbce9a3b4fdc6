#include "apps/setup/serving_flags.hpp"

#include <algorithm>

#include "apps/setup/this_process.hpp"

namespace meander {
namespace {

// In the order of their enums.
const std::vector<std::string> log_levels{"debug", "info", "warning", "error", "off"};
const std::vector<std::string> log_formats{"text", "json"};

[[noreturn]] void refuse_exposure(const options& address, const std::string& needs, const std::string& node) {
  address.fail(address.text() + " is beyond loopback, so it needs " + needs +
               ". Make them with `meander certs DIR " + node +
               "=HOST` and add --tls DIR, or add --insecure to trust everyone who can reach it");
}

/// The file that `flag` names, or else `name` in the --tls folder.
std::string tls_file(const arguments& given, const std::string& flag, const std::string& name) {
  if (!given.has(flag) && !given.has("tls")) {
    throw usage_error("TLS needs --ca, --cert and --key together, or --tls DIR; --" + flag + " is missing");
  }
  const std::string path = given.text(flag, given.text("tls") + "/" + name);
  if (const auto bytes = read_small_file(path); !bytes) {
    given[given.has(flag) ? flag : "tls"].fail(bytes.error().message + "; `meander certs` makes this file");
  }
  return need(absolute_path(path));
}

}  // namespace

parameters credential_flags() {
  return {{"tls", "DIR", "Use TLS and a token, from a folder that `meander certs` made"},
          {"ca", "FILE", "The authority's certificate (default: ca.crt in --tls)"},
          {"cert", "FILE", "This node's certificate (default: NAME.crt in --tls)"},
          {"key", "FILE", "This node's private key (default: NAME.key in --tls)"},
          {"token-file", "FILE", "The token that HTTP clients must present (default: token in --tls)"},
          {"insecure", "", "Allow addresses beyond loopback without TLS or a token"}};
}

credentials read_credentials(const arguments& given, const std::string& node) {
  credentials held{.node = node, .insecure = given.on("insecure")};
  if (given.has("tls") || given.has("ca") || given.has("cert") || given.has("key")) {
    held.tls = {.authority = tls_file(given, "ca", "ca.crt"),
                .certificate = tls_file(given, "cert", node + ".crt"),
                .key = tls_file(given, "key", node + ".key")};
  }
  if (given.has("token-file")) {
    held.token = read_token(given.text("token-file"), given["token-file"]);
  } else if (given.has("tls")) {
    held.token = read_token(given.text("tls") + "/token", given["tls"]);
  }
  return held;
}

http_settings read_http_settings(const arguments& given, const credentials& held) {
  const options address = given.has("http") ? given["http"] : options::scalar(default_http_address);
  http_settings settings{.listen = read_address(address), .token = held.token};
  if (held.tls) {
    settings.certificate_file = held.tls->certificate;
    settings.key_file = held.tls->key;
  }
  if (is_loopback(address.text())) return settings;
  if (!held.insecure && (!held.tls || held.token.empty())) {
    refuse_exposure(address, "a certificate and a token", held.node);
  }
  settings.host_names = {held.node, host_name(), settings.listen.host};
  for (const char* flag : {"listen", "advertise"}) {
    if (given.has(flag)) settings.host_names.push_back(read_address(given[flag]).host);
  }
  return settings;
}

void check_link_address(const options& address, const credentials& held) {
  read_address(address);
  if (!is_loopback(address.text()) && !held.tls && !held.insecure) {
    refuse_exposure(address, "certificates for mutual TLS", held.node);
  }
}

host_and_port read_address(const options& address) {
  const auto parsed = parse_address(address.text());
  if (!parsed) address.fail(parsed.error().message);
  return *parsed;
}

std::string read_token(const std::string& path, const options& source) {
  const auto bytes = read_small_file(path);
  if (!bytes) source.fail(bytes.error().message);
  std::string token = bytes->substr(0, bytes->find_last_not_of(" \t\r\n") + 1);
  if (token.empty() ||
      !std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; })) {
    source.fail(path + " must hold a token: one line of printable ASCII, without spaces");
  }
  return token;
}

parameters log_flags(const std::string& default_level) {
  return {
      offering(log_levels,
               {"log-level", "LEVEL", "debug, info, warning, error or off (default: " + default_level + ")"}),
      offering(log_formats, {"log-format", "FORMAT", "text (the default), or json for one object a line"})};
}

void apply_log_flags(const arguments& given, log_level default_level) {
  const options level = given["log-level"];
  const options format = given["log-format"];
  set_log_level(level ? static_cast<log_level>(level.one_of(log_levels)) : default_level);
  if (format) set_log_format(static_cast<log_format>(format.one_of(log_formats)), given.text("name"));
}

}  // namespace meander
