#include "http_connection.hpp"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <strings.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include <meander/error.hpp>

namespace meander {
namespace {

using namespace std::chrono_literals;
using steady = std::chrono::steady_clock;

constexpr std::size_t block_bytes = 16 << 10;
constexpr auto write_patience = 30s;

fatal_error tls_failure(const std::string& action) {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return fatal_error{"cannot " + action + (reason == nullptr ? "" : std::string(": ") + reason)};
}

}  // namespace

bool same_secret(const std::string& one, const std::string& other) {
  const auto digest = [](const std::string& text) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
    SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data());
    return bytes;
  };
  return CRYPTO_memcmp(digest(one).data(), digest(other).data(), SHA256_DIGEST_LENGTH) == 0;
}

std::optional<std::string> bearer_token(const std::string& authorization) {
  constexpr std::string_view scheme = "Bearer ";
  if (::strncasecmp(authorization.c_str(), scheme.data(), scheme.size()) != 0) return std::nullopt;
  return authorization.substr(scheme.size());
}

tls_identity tls_identity::load(const std::string& certificate_file, const std::string& key_file) {
  tls_identity identity;
  identity.context_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = identity.context_.get();
  if (context == nullptr) throw tls_failure("set up TLS");
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  if (SSL_CTX_use_certificate_chain_file(context, certificate_file.c_str()) != 1) {
    throw tls_failure("load the certificate " + certificate_file);
  }
  if (SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    throw tls_failure("use the key " + key_file + " with " + certificate_file);
  }
  return identity;
}

bool tls_identity::names(const std::string& host) const {
  return X509_check_host(SSL_CTX_get0_certificate(context_.get()), host.data(), host.size(), 0, nullptr) == 1;
}

void http_connection::allow(std::size_t bytes, std::chrono::seconds time) {
  bytes_left_ = bytes;
  reads_end_ = steady::now() + time;
}

bool http_connection::await(short events, deadline until) const {
  for (;;) {
    const auto left = ceil<std::chrono::milliseconds>(until - steady::now());
    if (left <= 0ms) return false;
    pollfd wanted{.fd = socket_, .events = events};
    const int ready = ::poll(&wanted, 1, static_cast<int>(left.count()));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

template <class Call>
ssize_t http_connection::persist(short events, deadline until, Call call) {
  for (;;) {
    if (tls_) ERR_clear_error();
    const ssize_t outcome = call();
    if (outcome > 0) return outcome;
    if (tls_) {
      const int error = SSL_get_error(tls_.get(), static_cast<int>(outcome));
      if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) return -1;
      events = error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    } else if (outcome == 0 || (errno != EAGAIN && errno != EINTR)) {
      return outcome;
    }
    if (!await(events, until)) return -1;
  }
}

bool http_connection::opens_with_tls() {
  constexpr char handshake_record = 0x16;
  char first = 0;
  persist(POLLIN, reads_end_, [&] { return ::recv(socket_, &first, 1, MSG_PEEK); });
  return first == handshake_record;
}

bool http_connection::accept_tls(const tls_identity& identity) {
  tls_.reset(SSL_new(identity.context_.get()), SSL_free);
  return tls_ && SSL_set_fd(tls_.get(), socket_) == 1 &&
         persist(POLLIN, reads_end_, [&] { return SSL_accept(tls_.get()); }) > 0;
}

ssize_t http_connection::read(std::span<char> into) {
  if (bytes_left_ == 0) {
    ran_out_of_bytes_ = true;
    return -1;
  }
  if (consumed_ == buffered_.size()) {
    buffered_.resize(block_bytes);
    const ssize_t size = persist(POLLIN, reads_end_, [&] {
      return tls_ ? SSL_read(tls_.get(), buffered_.data(), block_bytes)
                  : ::recv(socket_, buffered_.data(), block_bytes, 0);
    });
    buffered_.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    consumed_ = 0;
    if (size <= 0) return size;
  }
  const std::size_t size = buffered_.copy(into.data(), std::min(into.size(), bytes_left_), consumed_);
  consumed_ += size;
  bytes_left_ -= size;
  return static_cast<ssize_t>(size);
}

bool http_connection::write(std::string_view bytes) {
  const deadline until = steady::now() + write_patience;
  while (!bytes.empty()) {
    const std::string_view block = bytes.substr(0, block_bytes);
    const ssize_t size = persist(POLLOUT, until, [&] {
      return tls_ ? SSL_write(tls_.get(), block.data(), static_cast<int>(block.size()))
                  : ::send(socket_, block.data(), block.size(), MSG_NOSIGNAL);
    });
    if (size <= 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(size));
  }
  return true;
}

bool http_connection::has_ended() const {
  pollfd hangup{.fd = socket_, .events = POLLRDHUP};
  return ::poll(&hangup, 1, 0) > 0;
}

void http_connection::finish() {
  if (tls_) SSL_shutdown(tls_.get());
  ::shutdown(socket_, SHUT_WR);
  std::array<char, block_bytes> unread{};
  const deadline until = steady::now() + 2s;
  while (await(POLLIN, until) && ::recv(socket_, unread.data(), unread.size(), 0) > 0) {
  }
}

}  // namespace meander
