#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "location.hpp"

namespace httplib {
class ClientImpl;
}

namespace meander::endpoints {

using http_headers = std::vector<std::pair<std::string, std::string>>;

/// The value of an Authorization header.
std::string basic_authorization(const std::string& username, const std::string& password);

/// Posts to one URL, over a connection that it keeps. It follows no redirect, which could carry credentials
/// elsewhere.
class http_poster {
 public:
  struct reply {
    int status = 0;
    /// Zero if the server asked for no pause.
    std::chrono::milliseconds retry_after{0};
  };

  /// Without a `ca_file`, the system's authorities are trusted.
  http_poster(location where, const std::string& ca_file, std::chrono::milliseconds timeout);
  ~http_poster();

  /// Throws `setback` if no answer comes.
  reply post(const http_headers& headers, const std::string& body, const std::stop_token& stop);
  const location& where() const { return where_; }

 private:
  location where_;
  std::chrono::milliseconds timeout_;
  std::unique_ptr<httplib::ClientImpl> client_;
};

}  // namespace meander::endpoints
