#include "storage/base/http/server.hpp"

// clang-format off
#include "storage/base/http/server_stream.hpp"  // Before Boost: see there.
// clang-format on

#include <fcntl.h>
#include <fmt/core.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <cctype>
#include <condition_variable>
#include <list>
#include <mutex>
#include <system_error>
#include <thread>

#include "storage/base/http/url.hpp"
#include "storage/base/log.hpp"

namespace meander::http {
namespace {

namespace beast = boost::beast;
namespace wire = boost::beast::http;

constexpr std::chrono::seconds head_patience(10);
constexpr std::size_t piece_bytes = 64 << 10;
constexpr unsigned http_1_1 = 11;

/// The open connections with their threads, and the rules for how many there are and how they end.
class connection_pool {
 public:
  enum class stage : std::uint8_t { waiting, admitted, set_aside, closed };

  struct connection {
    tcp::socket socket;  ///< Open until the thread is done.
    stage at = stage::waiting;
    std::jthread thread;
  };

  explicit connection_pool(const server_settings& settings) : settings_(settings) {}

  /// Waits for room, and calls `attend` on a new thread.
  void add(tcp::socket socket, const std::function<void(connection&)>& attend) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return ending_ || make_room(); });
    if (ending_) return;
    connection& client = connections_.emplace_back(connection{std::move(socket)});
    try {
      client.thread = std::jthread([this, &client, attend] {
        attend(client);
        const std::lock_guard done(mutex_);
        error_code ignored;
        client.socket.close(ignored);
        client.at = stage::closed;
        changed_.notify_all();
      });
    } catch (const std::system_error& error) {
      connections_.pop_back();
      log(log_level::warning, std::string("cannot serve an HTTP client: ") + error.what());
    }
  }

  /// False if the connection has been closed, or is about to be.
  bool move_to(connection& client, stage next) {
    const std::lock_guard lock(mutex_);
    if (client.at == stage::closed) return false;
    client.at = next;
    changed_.notify_all();
    return !ending_;
  }

  /// Closes every connection, those with an admitted request after their reply or the grace.
  void close_all() {
    std::unique_lock lock(mutex_);
    ending_ = true;
    changed_.notify_all();
    changed_.wait_for(lock, settings_.grace,
                      [this] { return count(stage::admitted) + count(stage::set_aside) == 0; });
    for (connection& client : connections_) shut(client);
  }

 private:
  std::size_t count(stage at) const {
    return static_cast<std::size_t>(std::ranges::count(connections_, at, &connection::at));
  }

  static void shut(connection& client) {
    if (client.socket.is_open()) ::shutdown(client.socket.native_handle(), SHUT_RDWR);
    client.at = stage::closed;
  }

  bool make_room() {
    connections_.remove_if([](const connection& client) { return !client.socket.is_open(); });
    if (count(stage::waiting) + count(stage::admitted) < settings_.max_connections) return true;
    const auto oldest = std::ranges::find(connections_, stage::waiting, &connection::at);
    if (!settings_.makes_room || oldest == connections_.end()) return false;
    shut(*oldest);
    return true;
  }

  const server_settings& settings_;
  std::mutex mutex_;  ///< Guards all below, and the closing of sockets.
  std::condition_variable changed_;
  bool ending_ = false;
  std::list<connection> connections_;
};

/// What the requests of one connection share.
struct session {
  const server_settings& settings;
  const service& offered;
  connection_pool& pool;
  connection_pool::connection& client;
  server_stream stream{client.socket};
  /// Has to hold a line of a head, or all trailers.
  beast::flat_buffer unparsed{settings.max_head_bytes + piece_bytes};
};

class beast_exchange final : public exchange {
 public:
  explicit beast_exchange(session& own) : session_(own), stream_(own.stream) {
    parser_.header_limit(static_cast<std::uint32_t>(own.settings.max_head_bytes));
    parser_.body_limit(UINT64_MAX);
  }

  /// Serves one request, and returns whether the connection is fit for another.
  bool run() {
    if (read_head()) session_.offered.handle(*this);
    return session_.pool.move_to(session_.client, connection_pool::stage::waiting) && reusable_;
  }

  void refuse(int status, const std::string& cause) { reply(session_.offered.refuse(status, cause)); }

  std::string method() const override { return std::string(head_.method_string()); }
  std::string target() const override { return std::string(head_.target()); }
  std::string header(const std::string& name) const override { return std::string(head_[name]); }

  std::vector<std::string> header_items(const std::string& name) const override {
    std::vector<std::string> items;
    for (auto [line, end] = head_.equal_range(name); line != end; ++line) {
      std::string text(line->value());
      for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
      const wire::opt_token_list list(text);
      if (!wire::validate_list(list)) return {text};
      for (const auto item : list) items.emplace_back(item);
    }
    return items;
  }

  body_end read_body(std::size_t most_bytes, std::chrono::seconds patience,
                     const piece_taker& take) override {
    if (parser_.content_length().value_or(0) > most_bytes) return body_end::too_large;
    // Chunks take more room on the wire than their content.
    stream_.allow(2 * most_bytes, patience);
    error_code error;
    if (!parser_.is_done() && head_.version() == http_1_1 &&
        beast::iequals(head_[wire::field::expect], "100-continue")) {
      wire::write(stream_, wire::response<wire::string_body>(wire::status::continue_, http_1_1), error);
    }
    std::array<char, piece_bytes> piece;
    auto& room = parser_.get().body();
    for (std::size_t total = 0; !error && !parser_.is_done();) {
      session_.unparsed.reserve(piece_bytes);
      room.data = piece.data();
      room.size = piece.size();
      wire::read(stream_, session_.unparsed, parser_, error);
      if (error == wire::error::need_buffer) error = {};
      const std::size_t size = piece.size() - room.size;
      if ((total += size) > most_bytes) return body_end::too_large;
      if (!error && size > 0 && !take({piece.data(), size})) return body_end::declined;
    }
    if (!error) return body_end::whole;
    return stream_.ran_out_of_bytes() ? body_end::too_large : body_end::broken;
  }

  bool admit() override {
    return admitted_ = session_.pool.move_to(session_.client, connection_pool::stage::admitted);
  }
  void set_aside() override { session_.pool.move_to(session_.client, connection_pool::stage::set_aside); }

  void reply(response answer) override {
    const bool stays =
        session_.settings.keeps_alive && admitted_ && parser_.is_done() && parser_.keep_alive();
    auto message = message_of(std::move(answer), stays);
    message.content_length(message.body().size());
    reusable_ = send(message, /*with_body=*/!is_head_request_) && stays;
  }

  void stream(response head, const std::function<void(const piece_taker&)>& produce) override {
    auto message = message_of(std::move(head), /*stays=*/false);
    // For HTTP/1.0, the end of the connection ends the body.
    const bool chunked = head_.version() == http_1_1;
    message.chunked(chunked);
    if (!send(message, /*with_body=*/false) || is_head_request_) return;
    error_code error;
    const auto write = [&](const auto& buffers) {
      stream_.allow_writing();
      if (!error) asio::write(stream_, buffers, error);
      return !error;
    };
    produce([&](std::string_view bytes) {
      if (bytes.empty()) return !error && !stream_.has_ended();
      const asio::const_buffer piece(bytes.data(), bytes.size());
      return chunked ? write(wire::make_chunk(piece)) : write(piece);
    });
    if (chunked) write(wire::make_chunk_last());
  }

 private:
  /// Returns false if there is no request, or it has been refused.
  bool read_head() {
    const std::size_t most = session_.settings.max_head_bytes;
    stream_.allow(most - std::min(most, session_.unparsed.size()), head_patience);
    error_code error;
    wire::read_header(stream_, session_.unparsed, parser_, error);
    if (error) {
      if (error == wire::error::header_limit || error == asio::error::message_size) {
        refuse(431, fmt::format("a request's head has at most {} KiB", most >> 10));
      } else if (parser_.got_some()) {
        refuse(400, "the request is malformed, or came too slowly: " + error.message());
      }
      return false;
    }
    // A copy, since the parser adds the trailers to its own.
    head_ = parser_.get().base();
    is_head_request_ = head_.method() == wire::verb::head;
    // Beast passes over other codings, and would take such a body for plain or for absent.
    const auto codings = header_items("Transfer-Encoding");
    if (codings.size() == (parser_.chunked() ? 1 : 0)) return true;
    refuse(400, "the only Transfer-Encoding that is accepted is chunked");
    return false;
  }

  wire::response<wire::string_body> message_of(response answer, bool stays) const {
    wire::response<wire::string_body> message;
    message.version(head_.version());
    message.result(static_cast<unsigned>(answer.status));
    for (const auto& [name, value] : answer.headers) message.insert(name, value);
    message.keep_alive(stays);
    message.body() = std::move(answer.body);
    return message;
  }

  bool send(const wire::response<wire::string_body>& message, bool with_body) {
    stream_.allow_writing();
    wire::response_serializer<wire::string_body> serializer(message);
    error_code error;
    with_body ? wire::write(stream_, serializer, error) : wire::write_header(stream_, serializer, error);
    return !error;
  }

  session& session_;
  server_stream& stream_;
  wire::request_parser<wire::buffer_body> parser_;
  wire::request_header<> head_;
  bool is_head_request_ = false;
  bool admitted_ = false;
  bool reusable_ = false;
};

class beast_server final : public server {
 public:
  explicit beast_server(server_settings settings) : settings_(std::move(settings)) {}

  ~beast_server() override {
    accepting_.request_stop();
    if (acceptor_.is_open()) ::shutdown(acceptor_.native_handle(), SHUT_RDWR);
    pool_.close_all();
  }

  result<> load_identity() {
    const auto cannot = [](const std::string& action, const error_code& error) {
      return failure{failure::kind::invalid, "cannot " + action + (error ? ": " + error.message() : "")};
    };
    asio::ssl::context& identity = identity_.emplace(asio::ssl::context::tls_server);
    SSL_CTX_set_min_proto_version(identity.native_handle(), TLS1_2_VERSION);
    SSL_CTX_set_session_cache_mode(identity.native_handle(), SSL_SESS_CACHE_OFF);
    error_code error;
    identity.use_certificate_chain_file(settings_.certificate_file, error);
    if (error) return cannot("load the certificate " + settings_.certificate_file, error);
    identity.use_private_key_file(settings_.key_file, asio::ssl::context::pem, error);
    if (error || SSL_CTX_check_private_key(identity.native_handle()) != 1)
      return cannot("use the key " + settings_.key_file + " with " + settings_.certificate_file, error);
    return {};
  }

  result<> listen() {
    const std::string& host = settings_.host;
    error_code error;
    for (const auto& found : tcp::resolver(context_).resolve(host, std::to_string(settings_.port),
                                                             tcp::resolver::numeric_service, error)) {
      error = listen_at(found.endpoint());
      // Going on would let two servers listen on one name, one of them for IPv4 and one for IPv6.
      if (!error || error == asio::error::address_in_use) break;
    }
    if (!error) return {};
    return failure{
        failure::kind::unavailable,
        fmt::format("cannot listen on {}: {}", authority_of(host, settings_.port), error.message())};
  }

  void serve(service offered) override {
    service_ = std::move(offered);
    accepting_ = std::jthread([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        // Most likely the process is out of descriptors, and trying again at once would only spin.
        if (!accept_one() && !stop.stop_requested())
          std::this_thread::sleep_for(std::chrono::milliseconds(20));
      }
    });
  }

  std::uint16_t port() const override { return acceptor_.local_endpoint().port(); }

  bool is_certified_for(const std::string& host) const override {
    return identity_ && X509_check_host(SSL_CTX_get0_certificate(identity_->native_handle()), host.data(),
                                        host.size(), 0, nullptr) == 1;
  }

 private:
  error_code listen_at(const tcp::endpoint& address) {
    error_code error;
    tcp::acceptor acceptor(context_);
    acceptor.open(address.protocol(), error);
    if (!error) acceptor.set_option(tcp::acceptor::reuse_address(true), error);
    if (!error) acceptor.bind(address, error);
    if (!error) acceptor.listen(tcp::acceptor::max_listen_connections, error);
    if (error) return error;
    ::fcntl(acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
    acceptor_ = std::move(acceptor);
    return {};
  }

  bool accept_one() {
    error_code error;
    tcp::socket socket(context_);
    acceptor_.accept(socket, error);
    if (error) return false;
    ::fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
    socket.set_option(tcp::no_delay(true), error);
    pool_.add(std::move(socket), [this](connection_pool::connection& client) {
      try {
        attend(client);
      } catch (const std::exception& cause) {
        log(log_level::warning, std::string("an HTTP request failed: ") + cause.what());
      }
    });
    return true;
  }

  void attend(connection_pool::connection& client) {
    session own{settings_, service_, pool_, client};
    own.stream.allow(settings_.max_head_bytes, head_patience);
    const std::optional<bool> tls = own.stream.opens_with_tls();
    if (!tls) return;
    if (*tls != identity_.has_value()) {
      beast_exchange(own).refuse(
          403, *tls ? "this address serves plain HTTP" : "this address serves HTTPS; use https://");
    } else if (!identity_ || own.stream.accept_tls(*identity_)) {
      while (beast_exchange(own).run()) {
      }
    }
    own.stream.finish();
  }

  const server_settings settings_;
  service service_;
  /// Asio's sockets need one. It is never run, as all calls block.
  asio::io_context context_;
  /// Mutable, since Asio gives its handle to no const caller.
  mutable std::optional<asio::ssl::context> identity_;
  tcp::acceptor acceptor_{context_};
  // Last, since their threads use all of the above.
  connection_pool pool_{settings_};
  std::jthread accepting_;
};

}  // namespace

result<std::unique_ptr<server>> server::bind(const server_settings& settings) {
  auto made = std::make_unique<beast_server>(settings);
  if (!settings.certificate_file.empty()) {
    if (const auto loaded = made->load_identity(); !loaded) return loaded.error();
  }
  if (const auto listening = made->listen(); !listening) return listening.error();
  return std::unique_ptr<server>(std::move(made));
}

}  // namespace meander::http
