#include "storage/metadata/etcd/connection.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "storage/base/http/url.hpp"

namespace meander {
namespace {

constexpr std::chrono::seconds connect_timeout(1);

failure wrong(std::string message) {
  return {failure::kind::invalid, std::move(message)};
}

/// The client would find these mistakes only once a member answers, and they would then look like an outage.
result<> check_tls_files(const http::tls_files& files) {
  if (files.certificate.empty() != files.key.empty()) {
    return wrong("a client certificate for etcd needs both its certificate file and its key file");
  }
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> trial(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!trial) return wrong("cannot set up TLS for etcd");
  const bool has_identity =
      files.certificate.empty() ||
      (SSL_CTX_use_certificate_chain_file(trial.get(), files.certificate.c_str()) == 1 &&
       SSL_CTX_use_PrivateKey_file(trial.get(), files.key.c_str(), SSL_FILETYPE_PEM) == 1);
  const bool has_authority =
      files.authority.empty() ||
      SSL_CTX_load_verify_locations(trial.get(), files.authority.c_str(), nullptr) == 1;
  ERR_clear_error();
  if (!has_identity) {
    return wrong("cannot load " + files.certificate + " and " + files.key +
                 " as a PEM certificate and its key, for etcd");
  }
  if (!has_authority)
    return wrong("cannot load " + files.authority + " as a PEM certificate authority, for etcd");
  return {};
}

etcd_connection::outcome describe(const http::outcome& ended, bool secure) {
  using problem = http::outcome::problem;
  switch (ended.what) {
    case problem::none:
      return {};
    case problem::unusable:
      return {ended.detail, false};
    case problem::no_connection:
      return {"cannot connect", false};
    case problem::no_handshake:
      return {"the TLS handshake failed", false};
    case problem::bad_tls_file:
      return {"cannot load the certificates", false};
    case problem::untrusted:
    case problem::wrong_name:
      return {"its certificate is not from a trusted authority, has expired, or names another host", false};
    case problem::broken:
      break;
  }
  return {secure ? "no answer, or it refused the client certificate" : "no answer", true};
}

}  // namespace

result<std::unique_ptr<etcd_connection>> etcd_connection::make(const std::string& url,
                                                               const etcd_settings& settings) {
  const auto parsed = http::parse_url(url);
  if (!parsed || (parsed->scheme != "http" && parsed->scheme != "https") || parsed->port.value_or(0) == 0 ||
      parsed->target != "/")
    return wrong("the etcd endpoint '" + url + "' is not http://HOST:PORT or https://HOST:PORT");
  const http::tls_files files{settings.ca_file, settings.certificate_file, settings.key_file};
  if (parsed->scheme == "https") {
    if (const auto checked = check_tls_files(files); !checked) return checked.error();
  } else if (!files.authority.empty() || !files.certificate.empty() || !files.key.empty()) {
    return wrong("TLS files are given for etcd, but the endpoint '" + url + "' is not https://");
  }
  return std::make_unique<etcd_connection>(
      parsed->scheme + "://" + http::authority_of(parsed->host, parsed->port.value_or(0)), files);
}

etcd_connection::outcome etcd_connection::post(const std::string& path, const std::string& body,
                                               std::chrono::milliseconds silence, const receiver& receive) {
  // A member that is cut off from the others then refuses calls and ends watches, rather than keep silent.
  const std::pair<std::string, std::string> needs_leader{"Grpc-Metadata-Hasleader", "true"};
  const http::outcome ended =
      client_.send({.url = url_ + path,
                    .headers = {{"Content-Type", "application/json"}, needs_leader},
                    .body = body,
                    .connect_timeout = connect_timeout,
                    .silence = silence,
                    .receive = [&](int /*status*/, std::string_view bytes) { return receive(bytes); },
                    .stop = interrupted_.get_token()});
  return describe(ended, url_.starts_with("https://"));
}

void interrupt_until(const std::vector<std::unique_ptr<etcd_connection>>& connections,
                     std::unique_lock<std::mutex>& guard, std::condition_variable& changed,
                     const bool& stopped) {
  // Repeated, since their user may yet make another connection.
  while (!stopped) {
    for (const auto& connection : connections) {
      if (connection) connection->interrupt();
    }
    changed.wait_for(guard, std::chrono::milliseconds(10));
  }
}

}  // namespace meander
