#pragma once

#include <httplib.h>

#include "http_connection.hpp"

namespace meander {

/// A connection as the HTTP library wants it.
class http_stream final : public httplib::Stream {
 public:
  explicit http_stream(http_connection& connection) : connection_(connection) {}

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  ssize_t read(char* into, std::size_t size) override { return connection_.read({into, size}); }
  ssize_t write(const char* bytes, std::size_t size) override {
    return connection_.write({bytes, size}) ? static_cast<ssize_t>(size) : -1;
  }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return connection_.socket(); }

 private:
  http_connection& connection_;
};

/// Keeps the library from cutting or compressing the reply, and from waiting for a body that has no length.
inline void simplify_request(httplib::Request& request) {
  request.ranges.clear();
  request.headers.erase("Accept-Encoding");
  if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding")) {
    request.set_header("Content-Length", "0");
  }
}

}  // namespace meander
