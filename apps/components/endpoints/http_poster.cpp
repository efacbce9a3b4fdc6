#include "http_poster.hpp"

#include <httplib.h>

#include <algorithm>
#include <charconv>
#include <csignal>

#include <meander/error.hpp>
#include <meander/time.hpp>

#include "retries.hpp"

namespace meander::endpoints {
namespace {

/// The header has seconds, or a date.
std::chrono::milliseconds pause_asked_by(const std::string& header) {
  std::uint32_t seconds = 0;
  const char* end = header.data() + header.size();
  if (std::from_chars(header.data(), end, seconds).ptr == end) return std::chrono::seconds(seconds);
  try {
    const std::chrono::milliseconds until(parse_time(header, "%a, %d %b %Y %H:%M:%S GMT"));
    return until - floor<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch());
  } catch (const record_error&) {
    return {};
  }
}

std::string explain(httplib::Error error) {
  switch (error) {
    case httplib::Error::Connection:
    case httplib::Error::ConnectionTimeout:
      return "it accepts no connection";
    case httplib::Error::SSLServerVerification:
      return "its certificate is not trusted, or is for another name";
    case httplib::Error::SSLLoadingCerts:
      return "the certificates of the authorities cannot be loaded";
    case httplib::Error::SSLConnection:
      return "the TLS handshake failed";
    default:
      return "the connection broke, or no answer came in time";
  }
}

/// The library's writes to a closed connection raise SIGPIPE. The calling thread is its task's own, so the
/// signal stays blocked, which also covers the writes with which the client is destroyed.
void block_pipe_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace

std::string basic_authorization(const std::string& username, const std::string& password) {
  return httplib::make_basic_authentication_header(username, password).second;
}

http_poster::http_poster(location where, const std::string& ca_file, std::chrono::milliseconds timeout)
    : where_(std::move(where)), timeout_(timeout) {
  client_ = where_.tls ? std::make_unique<httplib::SSLClient>(where_.host, where_.port)
                       : std::make_unique<httplib::ClientImpl>(where_.host, where_.port);
  if (!ca_file.empty()) client_->set_ca_cert_path(ca_file);
  client_->set_keep_alive(true);
  client_->set_tcp_nodelay(true);
  client_->set_url_encode(false);
  client_->set_decompress(false);
  client_->set_connection_timeout(std::min<std::chrono::milliseconds>(timeout, std::chrono::seconds(5)));
  client_->set_read_timeout(timeout);
  client_->set_write_timeout(timeout);
}

http_poster::~http_poster() = default;

http_poster::reply http_poster::post(const http_headers& headers, const std::string& body,
                                     const std::stop_token& stop) {
  block_pipe_signal();
  const std::stop_callback interrupt(stop, [this] { client_->stop(); });
  if (stop.stop_requested()) throw setback("the task is ending");

  httplib::Request request;
  request.method = "POST";
  request.path = where_.target;
  request.headers.insert(headers.begin(), headers.end());
  request.body = body;
  // The answer's body is dropped: it has no bound, and may repeat a credential.
  request.content_receiver = [deadline = std::chrono::steady_clock::now() + 2 * timeout_](auto...) {
    return std::chrono::steady_clock::now() < deadline;
  };
  const httplib::Result answer = client_->send(request);
  if (!answer) throw setback("cannot post to " + where_.describe() + ": " + explain(answer.error()));
  return {answer->status, pause_asked_by(answer->get_header_value("Retry-After"))};
}

}  // namespace meander::endpoints
