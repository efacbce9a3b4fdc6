// One connection of an `http_source`: from requests on the wire to the queue, and the answers back.

#include <httplib.h>

#include "http_listener.hpp"
#include "http_stream.hpp"
#include "incoming.hpp"

namespace meander::endpoints {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_head_bytes = 64 << 10;
constexpr std::size_t max_bodies_bytes = 4 * max_payload_bytes;
constexpr auto head_patience = 10s;

http_answer too_large() {
  return http_answer::refusal(413, "a request's body has at most 16 MiB");
}

/// The library's server, used only to parse requests and to write replies.
class post_exchange final : httplib::Server {
 public:
  post_exchange(http_connection& connection, posting_service& service)
      : connection_(connection), service_(service) {
    svr_sock_ = connection.socket();  // Without one, the library takes itself to be stopping.
    set_keep_alive_max_count(INT32_MAX);
    set_keep_alive_timeout(head_patience.count());
    set_pre_routing_handler([this](const auto& request, auto& response) {
      const auto refused = screen(request);
      if (refused) fill(response, *refused);
      return refused ? HandlerResponse::Handled : HandlerResponse::Unhandled;
    });
    Post("/", [this](const httplib::Request& request, httplib::Response& response,
                     const httplib::ContentReader& read) { fill(response, receive(request, read)); });
  }
  ~post_exchange() override { release(); }

  /// Returns whether the connection is fit for another request.
  bool serve_one() {
    http_stream stream(connection_);
    bool closed = false;
    body_is_read_ = false;
    const bool answered =
        process_request(stream, /*close_connection=*/false, closed, [](httplib::Request& request) {
          request.path = "/";
          request.headers.erase("Content-Type");  // The body is JSON whatever it is called.
          simplify_request(request);
        });
    release();
    return answered && !closed && body_is_read_;
  }

 private:
  std::optional<http_answer> screen(const httplib::Request& request) const {
    // Browsers send it with every POST, and any page could otherwise reach a source on loopback.
    if (request.has_header("Origin")) return http_answer::refusal(403, "web pages may not send records here");
    const auto token = bearer_token(request.get_header_value("Authorization"));
    if (!service_.token.empty() && (!token || !same_secret(*token, service_.token))) {
      return http_answer::refusal(401, "give the source's token in the header 'Authorization: Bearer TOKEN'");
    }
    if (request.method != "POST") return http_answer::refusal(405, "send records with POST");
    if (request.get_header_value<std::uint64_t>("Content-Length") > max_payload_bytes) return too_large();
    return std::nullopt;
  }

  http_answer receive(const httplib::Request& request, const httplib::ContentReader& read) {
    // Chunks take more room on the wire than their content.
    connection_.allow(2 * max_payload_bytes, 60s);
    posted_request posted{.idempotency_key = request.get_header_value("Idempotency-Key")};
    http_answer refused = http_answer::refusal(400, "the body is malformed or cut short, or came too slowly");
    body_is_read_ = read([&](const char* bytes, std::size_t size) {
      reserved_ += size;
      const bool has_room = (service_.body_bytes += size) <= max_bodies_bytes;
      if (has_room && reserved_ <= max_payload_bytes) {
        posted.body.append(bytes, size);
        return true;
      }
      refused = reserved_ > max_payload_bytes
                    ? too_large()
                    : http_answer::refusal(429, "too many bodies are arriving at once");
      return false;
    });
    return body_is_read_ ? service_.queue.submit(std::move(posted)) : refused;
  }

  void fill(httplib::Response& response, const http_answer& answer) const {
    response.status = answer.status;
    response.set_content(answer.json + "\n", "application/json");
    if (answer.status == 401) response.set_header("WWW-Authenticate", "Bearer");
    if (answer.status == 405) response.set_header("Allow", "POST");
    if (answer.status == 429 || answer.status == 503) response.set_header("Retry-After", "1");
    if (!body_is_read_) response.set_header("Connection", "close");
  }

  void release() { service_.body_bytes -= std::exchange(reserved_, 0); }

  http_connection& connection_;
  posting_service& service_;
  std::size_t reserved_ = 0;
  bool body_is_read_ = false;
};

}  // namespace

void serve_posts(http_connection& connection, posting_service& service) {
  post_exchange exchange(connection, service);
  connection.allow(max_head_bytes, head_patience);
  if (service.identity && !connection.accept_tls(*service.identity)) return;
  while (exchange.serve_one()) connection.allow(max_head_bytes, head_patience);
}

}  // namespace meander::endpoints
