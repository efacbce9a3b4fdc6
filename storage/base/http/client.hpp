#pragma once

// The HTTP/1.1 client of `http_sink`, of the commands and of the etcd store, over libcurl.

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "storage/base/http/headers.hpp"

namespace meander::http {

/// PEM files.
struct tls_files {
  /// The only authorities to trust. Without it, the system's, or those of SSL_CERT_FILE and SSL_CERT_DIR.
  std::string authority;
  /// What to show the server; both or neither.
  std::string certificate;
  std::string key;
};

struct request {
  /// http:// or https://, and sent as it is.
  std::string url;
  header_list headers;
  /// With one it is a POST, and otherwise a GET.
  std::optional<std::string_view> body;
  /// Whether it may be sent again at once, if a kept connection turns out to have ended.
  bool idempotent = false;
  /// Includes the TLS handshake.
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(5);
  /// How long it may make no progress once connected. An interim response, such as 102, is none.
  std::chrono::milliseconds silence = std::chrono::seconds(30);
  /// Takes the response's body as it comes, and hangs up by returning false, which is no problem.
  std::function<bool(int status, std::string_view bytes)> receive;
  std::stop_token stop;
};

struct outcome {
  /// With all but `none` and `broken`, nothing of the request was sent.
  enum class problem : std::uint8_t {
    none,
    unusable,  ///< libcurl is missing or too old, or a header is not one line.
    no_connection,
    no_handshake,
    bad_tls_file,
    untrusted,
    wrong_name,
    broken,  ///< The response is missing or incomplete.
  };

  problem what = problem::none;
  /// The cause of `unusable` and of `untrusted`.
  std::string detail;
  /// Of the final response, even an incomplete one. Otherwise 0.
  int status = 0;
  /// Zero if the server asked for no pause.
  std::chrono::seconds retry_after{0};
};

/// Makes one call at a time, and keeps the connection for the next. It goes straight to the server, whatever
/// proxy the environment names. It follows no redirect, which could carry credentials elsewhere.
class client {
 public:
  explicit client(tls_files files = {}) : files_(std::move(files)) {}

  outcome send(const request& asked);

 private:
  struct closer {
    void operator()(void* multi) const;
  };

  tls_files files_;
  std::unique_ptr<void, closer> multi_;  ///< libcurl's handle, which holds the connection.
};

}  // namespace meander::http
