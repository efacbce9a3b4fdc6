#pragma once

// The HTTP/1.1 server of a node's API and of `http_source`. Boost.Beast is slow to compile, so only
// server.cpp sees it.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "storage/base/http/headers.hpp"
#include "storage/base/result.hpp"

namespace meander::http {

struct response {
  int status = 200;
  /// The server adds those that frame the body, and Connection.
  header_list headers;
  std::string body;
};

/// Takes a piece of a body, and returns whether to go on.
using piece_taker = std::function<bool(std::string_view bytes)>;

/// A request whose head has been read. A handler gives it one reply, or none to hang up.
class exchange {
 public:
  enum class body_end : std::uint8_t {
    whole,
    too_large,
    broken,    ///< Malformed, cut short or too slow.
    declined,  ///< By the taker.
  };

  virtual std::string method() const = 0;
  /// The path and query, as they were sent.
  virtual std::string target() const = 0;
  /// The first value as it was sent, or "". Trailers are never headers.
  virtual std::string header(const std::string& name) const = 0;
  /// The items of a list such as Content-Encoding, from all of its lines, in lower case.
  virtual std::vector<std::string> header_items(const std::string& name) const = 0;

  /// Hands the body over as it comes. Call it once at most.
  virtual body_end read_body(std::size_t most_bytes, std::chrono::seconds patience,
                             const piece_taker& take) = 0;

  /// From now on the connection is not closed to make room, and an ending server waits for the reply. False
  /// if it has been closed already, so that the request should have no effect.
  [[nodiscard]] virtual bool admit() = 0;
  /// The admitted connection no longer counts against `max_connections`.
  virtual void set_aside() = 0;

  virtual void reply(response answer) = 0;
  /// Sends the head, and then whatever `produce` writes. Writing fails once the client has gone or the
  /// server has closed the connection, and writing no bytes only asks that.
  virtual void stream(response head, const std::function<void(const piece_taker& write)>& produce) = 0;

 protected:
  ~exchange() = default;
};

struct server_settings {
  std::string host;
  std::uint16_t port = 0;
  /// PEM; both or neither.
  std::string certificate_file;
  std::string key_file;

  std::size_t max_head_bytes = 0;
  /// Further clients wait.
  std::size_t max_connections = 0;
  /// When it is full, the oldest connection without an admitted request is closed.
  bool makes_room = false;
  /// A connection may carry another request after one that was admitted.
  bool keeps_alive = false;
  /// How long an ending server waits for the replies to admitted requests.
  std::chrono::milliseconds grace{0};
};

/// Both are called from several threads at once.
struct service {
  std::function<void(exchange&)> handle;
  /// Words the server's own refusals: 400, 431, and 403 for TLS where there is none or the reverse.
  std::function<response(int status, const std::string& cause)> refuse;
};

/// Gives each connection a thread, since handlers block: an idle server has a single sleeping thread, and no
/// client waits for another. A client has 10 s to send a head, and 30 s to read a reply or a piece of one.
class server {
 public:
  /// Takes the port at once. Clients wait until serve(). Fails with `invalid` for a wrong TLS file.
  static result<std::unique_ptr<server>> bind(const server_settings& settings);
  /// Closes every connection, and waits for running handlers to return.
  virtual ~server() = default;

  /// Call it once. What the service uses must outlive the server.
  virtual void serve(service offered) = 0;
  virtual std::uint16_t port() const = 0;
  /// Whether it has a certificate that is good for this host name.
  virtual bool is_certified_for(const std::string& host) const = 0;
};

}  // namespace meander::http
