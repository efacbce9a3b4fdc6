#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "storage/base/http/client.hpp"
#include "storage/metadata/store.hpp"

namespace meander {

/// A kept-alive HTTP connection to one member of etcd, made when first needed. Only interrupt() is
/// thread-safe.
class etcd_connection {
 public:
  /// Returns false to hang up.
  using receiver = std::function<bool(std::string_view bytes)>;

  struct outcome {
    std::string problem;  ///< Empty if a response came, whatever its status.
    bool may_have_arrived = true;
  };

  /// Fails with `invalid` on a wrong URL or TLS file.
  static result<std::unique_ptr<etcd_connection>> make(const std::string& url, const etcd_settings& settings);

  etcd_connection(std::string url, http::tls_files files) : url_(std::move(url)), client_(std::move(files)) {}

  /// Hands over the response's body as it comes, and gives up after `silence` without any.
  outcome post(const std::string& path, const std::string& body, std::chrono::milliseconds silence,
               const receiver& receive);
  /// Ends a post() that is under way, and all later ones.
  void interrupt() { interrupted_.request_stop(); }

 private:
  std::string url_;  ///< Without a slash at its end.
  http::client client_;
  std::stop_source interrupted_;
};

/// Interrupts the connections that are not null, until their user sets `stopped` under the guard's mutex.
void interrupt_until(const std::vector<std::unique_ptr<etcd_connection>>& connections,
                     std::unique_lock<std::mutex>& guard, std::condition_variable& changed,
                     const bool& stopped);

}  // namespace meander
