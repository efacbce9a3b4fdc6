#include "actors/runtime/net/tls.hpp"

#include <fmt/core.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>

#include "actors/runtime/net/openssl.hpp"

namespace meander {
namespace {

failure invalid(std::string message) {
  return {failure::kind::invalid, std::move(message)};
}

// Only the common name names a node: the alternative names are for HTTPS, and nodes share some of them.
std::string common_name(const X509* certificate) {
  if (certificate == nullptr) return {};
  const X509_NAME* const subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index < 0) return {};
  const ASN1_STRING* const name = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index));
  const unsigned char* const text = ASN1_STRING_get0_data(name);
  return {text, text + ASN1_STRING_length(name)};
}

/// Completes "the certificate ...".
std::string describe_verdict(long verdict) {
  switch (verdict) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
      return "has expired";
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return "is not valid yet (is a clock wrong?)";
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_CERT_SIGNATURE_FAILURE:
      return "is not signed by this node's authority";
    default:
      return fmt::format("is not valid: {}", X509_verify_cert_error_string(verdict));
  }
}

}  // namespace

result<tls_context> tls_context::load(const tls_files& files) {
  const auto cannot_use = [](const char* what, const std::string& path) {
    return invalid(fmt::format("cannot use '{}' as the TLS {}: {}", path, what, openssl::take_error()));
  };
  ERR_clear_error();
  tls_context loaded;
  loaded.files_ = files;
  loaded.context_.reset(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  SSL_CTX* const context = loaded.context_.get();
  if (context == nullptr) return invalid("cannot set up TLS: " + openssl::take_error());

  SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  SSL_CTX_set_num_tickets(context, 0);  // Every connection checks the certificates afresh.
  SSL_CTX_set_default_passwd_cb(context, openssl::no_passphrase);
  if (SSL_CTX_load_verify_file(context, files.authority.c_str()) != 1) {
    return cannot_use("authority", files.authority);
  }
  if (SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()) != 1) {
    return cannot_use("certificate", files.certificate);
  }
  if (SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return cannot_use("key", files.key);
  }
  return loaded;
}

result<> tls_context::check_own_certificate(const std::string& node_name) const {
  X509* const certificate = SSL_CTX_get0_certificate(context_.get());
  STACK_OF(X509)* chain = nullptr;
  SSL_CTX_get0_chain_certs(context_.get(), &chain);
  for (const int purpose : {X509_PURPOSE_SSL_SERVER, X509_PURPOSE_SSL_CLIENT}) {
    const openssl::owned<X509_STORE_CTX, X509_STORE_CTX_free> check(X509_STORE_CTX_new());
    if (!check ||
        X509_STORE_CTX_init(check.get(), SSL_CTX_get_cert_store(context_.get()), certificate, chain) != 1) {
      return invalid("cannot set up TLS: " + openssl::take_error());
    }
    X509_STORE_CTX_set_purpose(check.get(), purpose);
    if (X509_verify_cert(check.get()) != 1) {
      ERR_clear_error();
      return invalid(fmt::format("the certificate '{}' {}", files_.certificate,
                                 describe_verdict(X509_STORE_CTX_get_error(check.get()))));
    }
  }
  if (const auto name = common_name(certificate); name != node_name) {
    return invalid(
        fmt::format("the certificate '{}' is for node '{}', not '{}'", files_.certificate, name, node_name));
  }
  return {};
}

tls_session::tls_session(const tls_context& context, bool is_client)
    : session_(SSL_new(context.context_.get()), SSL_free) {
  BIO* const incoming = BIO_new(BIO_s_mem());
  BIO* const outgoing = BIO_new(BIO_s_mem());
  invariant(session_ && incoming != nullptr && outgoing != nullptr, "there is memory for a TLS session");
  SSL_set_bio(session_.get(), incoming, outgoing);
  (is_client ? SSL_set_connect_state : SSL_set_accept_state)(session_.get());
}

result<> tls_session::receive(std::string_view received, std::string& plain) {
  ERR_clear_error();
  BIO_write(SSL_get_rbio(session_.get()), received.data(), static_cast<int>(received.size()));
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
  for (;;) {
    const int size = SSL_read(session_.get(), record.data(), static_cast<int>(record.size()));
    if (size > 0) {
      plain.append(record.data(), static_cast<std::size_t>(size));
    } else if (SSL_get_error(session_.get(), size) == SSL_ERROR_WANT_READ) {
      return {};
    } else {
      return describe_failure();
    }
  }
}

bool tls_session::established() const {
  return SSL_is_init_finished(session_.get()) == 1;
}

std::string tls_session::peer_name() const {
  return common_name(SSL_get0_peer_certificate(session_.get()));
}

void tls_session::send(std::string_view plain) {
  // A memory BIO takes everything. A session that fails here stays failed, and the next receive() says so.
  if (!plain.empty()) SSL_write(session_.get(), plain.data(), static_cast<int>(plain.size()));
}

void tls_session::take_output(std::vector<char>& out) {
  BIO* const outgoing = SSL_get_wbio(session_.get());
  const auto size = BIO_ctrl_pending(outgoing);
  if (size == 0) return;
  out.resize(out.size() + size);
  BIO_read(outgoing, &out[out.size() - size], static_cast<int>(size));
}

failure tls_session::describe_failure() const {
  const int reason = ERR_GET_REASON(ERR_peek_error());
  const auto detail = openssl::take_error();
  if (const long verdict = SSL_get_verify_result(session_.get()); verdict != X509_V_OK) {
    return invalid("the peer's certificate " + describe_verdict(verdict));
  }
  switch (reason) {
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
      return invalid("the peer sent no certificate");
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
      return invalid("this node's certificate is not signed by the peer's authority");
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
      return invalid("the peer finds that this node's certificate has expired");
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
      return invalid("the peer refused this node's certificate: " + detail);
    default:
      return invalid("TLS failed: " + detail);
  }
}

}  // namespace meander
