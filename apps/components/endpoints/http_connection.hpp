#pragma once

// Sockets and TLS for the HTTP servers: a node's API, and `http_source`. The HTTP library's own bound neither
// the size of a request's head nor the time that a client may take, so it is given these and only parses.

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct ssl_ctx_st;
struct ssl_st;

namespace meander {

/// Compares digests, so that the time taken tells nothing of a token, not even its length.
bool same_secret(const std::string& one, const std::string& other);

/// What follows "Bearer " in an Authorization header. Nothing for any other scheme.
std::optional<std::string> bearer_token(const std::string& authorization);

/// A server's certificate and key.
class tls_identity {
 public:
  /// Throws `fatal_error`.
  static tls_identity load(const std::string& certificate_file, const std::string& key_file);
  /// Whether the certificate is good for this host name.
  bool names(const std::string& host) const;

 private:
  friend class http_connection;
  std::shared_ptr<ssl_ctx_st> context_;
};

/// An accepted connection. Every wait is bounded, and ends when the socket is shut down.
class http_connection {
 public:
  /// `socket` is non-blocking, and stays the caller's.
  explicit http_connection(int socket) : socket_(socket) {}

  /// From now on, reads fail after this many bytes or this much time.
  void allow(std::size_t bytes, std::chrono::seconds time);
  bool ran_out_of_bytes() const { return ran_out_of_bytes_; }
  /// Whether the first byte is that of a TLS handshake.
  bool opens_with_tls();
  bool accept_tls(const tls_identity& identity);

  /// 0 at the end, and -1 on failure.
  ssize_t read(std::span<char> into);
  bool write(std::string_view bytes);
  /// Whether the client has closed its end, or the socket was shut down.
  bool has_ended() const;
  /// Lets the client read the reply: closing with its request unread would reset the connection.
  void finish();

  int socket() const { return socket_; }

 private:
  using deadline = std::chrono::steady_clock::time_point;

  bool await(short events, deadline until) const;
  /// Repeats a non-blocking call until it makes progress or fails.
  template <class Call>
  ssize_t persist(short events, deadline until, Call call);

  int socket_;
  std::shared_ptr<ssl_st> tls_;
  std::string buffered_;
  std::size_t consumed_ = 0;  ///< Of buffered_.
  std::size_t bytes_left_ = 0;
  bool ran_out_of_bytes_ = false;
  deadline reads_end_;
};

}  // namespace meander
