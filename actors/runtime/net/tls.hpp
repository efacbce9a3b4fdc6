#pragma once

// Mutual TLS 1.3 without I/O: bytes in, bytes out.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "storage/base/result.hpp"

struct ssl_ctx_st;
struct ssl_st;

namespace meander {

/// Paths of PEM files, as make_certificates() writes them.
struct tls_files {
  std::string authority;
  std::string certificate;  ///< Must name the node, and be signed by the authority.
  std::string key;
};

/// A node's certificate and key, and the one authority that it trusts. Copies share them.
class tls_context {
 public:
  static result<tls_context> load(const tls_files& files);
  /// Fails if peers would refuse our certificate for a node of this name.
  result<> check_own_certificate(const std::string& node_name) const;

 private:
  friend class tls_session;

  std::shared_ptr<ssl_ctx_st> context_;
  tls_files files_;
};

/// One end of a connection. The handshake fails unless the authority signed the peer's certificate.
class tls_session {
 public:
  tls_session(const tls_context& context, bool is_client);

  /// Advances the handshake, then appends what `received` decrypts to. After a failure take_output() holds
  /// the alert for the peer, and nothing more may be received or sent.
  result<> receive(std::string_view received, std::string& plain);
  bool established() const;
  /// The common name in the peer's certificate, once established.
  std::string peer_name() const;
  /// Only once established.
  void send(std::string_view plain);
  void take_output(std::vector<char>& out);

 private:
  failure describe_failure() const;

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> session_;
};

}  // namespace meander
