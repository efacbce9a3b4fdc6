#pragma once

// The streams that server.cpp gives to Beast. Asio's blocking calls have no time limit, so these add one.

// clang-format off
#include <utility>  // Boost 1.74's Asio uses it without including it.
// clang-format on

#include <poll.h>

#include <algorithm>
#include <array>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <cerrno>
#include <chrono>
#include <optional>

namespace meander::http {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

/// A socket whose reads and writes fail after a deadline, or once another thread shuts it down.
class timed_socket {
 public:
  using lowest_layer_type = tcp::socket::lowest_layer_type;
  using executor_type = tcp::socket::executor_type;

  explicit timed_socket(tcp::socket& socket) : socket_(socket) { socket_.non_blocking(true); }

  lowest_layer_type& lowest_layer() { return socket_; }
  executor_type get_executor() { return socket_.get_executor(); }
  void expire_after(std::chrono::seconds time) { deadline_ = std::chrono::steady_clock::now() + time; }

  std::size_t read_some(const auto& buffers, error_code& error, int flags = 0) {
    return persist(POLLIN, error, [&] { return socket_.receive(buffers, flags, error); });
  }
  std::size_t write_some(const auto& buffers, error_code& error) {
    return persist(POLLOUT, error, [&] { return socket_.write_some(buffers, error); });
  }

  /// Whether the client has closed its end, or the socket was shut down.
  bool has_ended() { return await(POLLRDHUP, 0); }

 private:
  bool await(short events, int milliseconds) {
    pollfd wanted{.fd = socket_.native_handle(), .events = events};
    return ::poll(&wanted, 1, milliseconds) > 0;
  }

  std::size_t persist(short events, error_code& error, const auto& call) {
    for (;;) {
      const auto left = ceil<std::chrono::milliseconds>(deadline_ - std::chrono::steady_clock::now());
      if (left.count() <= 0) break;
      const std::size_t size = call();
      if (error != asio::error::would_block) return size;
      await(events, static_cast<int>(left.count()));
    }
    error = asio::error::timed_out;
    return 0;
  }

  tcp::socket& socket_;
  std::chrono::steady_clock::time_point deadline_;
};

/// An accepted connection, plain or with TLS, of which only so much is read. Beast's own limits cover neither
/// a head that comes in pieces nor the framing of chunks.
class server_stream {
 public:
  explicit server_stream(tcp::socket& socket) : socket_(socket) {}

  /// From now on, reads fail after this many bytes or this much time.
  void allow(std::size_t bytes, std::chrono::seconds time) {
    bytes_left_ = bytes;
    socket_.expire_after(time);
  }
  bool ran_out_of_bytes() const { return bytes_left_ == 0; }
  void allow_writing() { socket_.expire_after(std::chrono::seconds(30)); }

  /// Whether the first byte is that of a TLS handshake. Nothing if none comes.
  std::optional<bool> opens_with_tls() {
    constexpr char handshake_record = 0x16;
    char first = 0;
    error_code error;
    socket_.read_some(asio::buffer(&first, 1), error, tcp::socket::message_peek);
    return error ? std::nullopt : std::optional(first == handshake_record);
  }

  bool accept_tls(asio::ssl::context& identity) {
    error_code error;
    tls_.emplace(socket_, identity).handshake(asio::ssl::stream_base::server, error);
    return !error;
  }

  std::size_t read_some(const auto& buffers, error_code& error) {
    if (ran_out_of_bytes()) {
      error = asio::error::message_size;
      return 0;
    }
    const auto room = asio::buffer(*asio::buffer_sequence_begin(buffers), bytes_left_);
    const std::size_t size = tls_ ? tls_->read_some(room, error) : socket_.read_some(room, error);
    bytes_left_ -= size;
    return size;
  }
  std::size_t write_some(const auto& buffers, error_code& error) {
    return tls_ ? tls_->write_some(buffers, error) : socket_.write_some(buffers, error);
  }
  // Beast checks that these throwing forms are declared, and never calls them.
  std::size_t read_some(const auto& buffers);
  std::size_t write_some(const auto& buffers);

  bool has_ended() { return socket_.has_ended(); }

  /// Lets the client read the reply: closing with its request unread would reset the connection.
  void finish() {
    socket_.expire_after(std::chrono::seconds(2));
    error_code error;
    if (tls_) tls_->shutdown(error);
    socket_.lowest_layer().shutdown(tcp::socket::shutdown_send, error);
    std::array<char, 16 << 10> unread{};
    while (!error) socket_.read_some(asio::buffer(unread), error);
  }

 private:
  timed_socket socket_;
  std::optional<asio::ssl::stream<timed_socket&>> tls_;
  std::size_t bytes_left_ = 0;
};

}  // namespace meander::http
