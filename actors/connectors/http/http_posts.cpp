#include "actors/connectors/http/http_posts.hpp"

#include <optional>
#include <utility>

#include <meander/error.hpp>

#include "actors/connectors/formats/gzip_decoder.hpp"
#include "actors/connectors/incoming.hpp"
#include "actors/connectors/retries.hpp"

namespace meander::endpoints {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_bodies_bytes = 4 * max_payload_bytes;
constexpr std::size_t unpacking_bytes = 64 << 10;

http_answer too_large() {
  return http_answer::refusal(413, "a request's body has at most 16 MiB");
}

http::response response_of(const http_answer& answer) {
  http::response response{answer.status, {{"Content-Type", "application/json"}}, answer.json + "\n"};
  if (answer.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (answer.status == 405) response.headers.emplace_back("Allow", "POST");
  if (answer.status == 415) response.headers.emplace_back("Accept-Encoding", "gzip");
  if (answer.status == 429 || answer.status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

/// One request. Its body counts against the source's memory until it has been answered.
class incoming_post {
 public:
  incoming_post(http::exchange& exchange, posting_service& service)
      : exchange_(exchange), service_(service) {}
  incoming_post(const incoming_post&) = delete;
  incoming_post& operator=(const incoming_post&) = delete;
  ~incoming_post() { service_.body_bytes -= reserved_; }

  void run() {
    auto refused = screen();
    if (!refused) refused = choose_decoder();
    if (!refused) refused = receive();
    if (refused) return exchange_.reply(response_of(*refused));
    if (!exchange_.admit()) return;
    exchange_.reply(
        response_of(service_.queue.submit({std::move(body_), exchange_.header("Idempotency-Key")})));
  }

 private:
  std::optional<http_answer> screen() const {
    // Browsers send it with every POST, and any page could otherwise reach a source on loopback.
    if (!exchange_.header("Origin").empty())
      return http_answer::refusal(403, "web pages may not send records here");
    const auto token = http::bearer_token(exchange_.header("Authorization"));
    if (!service_.token.empty() && (!token || !http::same_secret(*token, service_.token))) {
      return http_answer::refusal(401, "give the source's token in the header 'Authorization: Bearer TOKEN'");
    }
    if (exchange_.method() != "POST") return http_answer::refusal(405, "send records with POST");
    return std::nullopt;
  }

  std::optional<http_answer> choose_decoder() {
    for (const std::string& coding : exchange_.header_items("Content-Encoding")) {
      if (coding == "identity") continue;
      if (gzip_ || (coding != "gzip" && coding != "x-gzip"))
        return http_answer::refusal(415, "send the body plain, or with 'Content-Encoding: gzip'");
      gzip_.emplace("the body");
    }
    return std::nullopt;
  }

  std::optional<http_answer> receive() {
    using body_end = http::exchange::body_end;
    try {
      const body_end end =
          exchange_.read_body(max_payload_bytes, 60s, [this](std::string_view bytes) { return take(bytes); });
      if (end == body_end::too_large || body_.size() > max_payload_bytes) return too_large();
      if (end == body_end::declined) return http_answer::refusal(429, "too many bodies are arriving at once");
      if (end == body_end::broken)
        return http_answer::refusal(400, "the body is malformed or cut short, or came too slowly");
      if (gzip_) gzip_->finish();
      return std::nullopt;
    } catch (const fatal_error& damage) {
      return http_answer::refusal(400, damage.what());
    }
  }

  bool take(std::string_view bytes) {
    if (!gzip_) {
      body_ += bytes;
      return reserve();
    }
    gzip_->feed(std::string(bytes));
    while (gzip_->unpack(body_, unpacking_bytes)) {
      if (!reserve()) return false;
    }
    return true;
  }

  /// Counts what the body has grown by, and returns whether there is room for it.
  bool reserve() {
    const std::size_t more = body_.size() - std::exchange(reserved_, body_.size());
    return (service_.body_bytes += more) <= max_bodies_bytes && reserved_ <= max_payload_bytes;
  }

  http::exchange& exchange_;
  posting_service& service_;
  std::optional<gzip_decoder> gzip_;
  std::string body_;
  std::size_t reserved_ = 0;
};

}  // namespace

std::unique_ptr<http::server> serve_posts(const location& where, const std::string& certificate_file,
                                          const std::string& key_file, posting_service& service) {
  auto bound = http::server::bind({.host = where.host,
                                   .port = static_cast<std::uint16_t>(where.port),
                                   .certificate_file = certificate_file,
                                   .key_file = key_file,
                                   .max_head_bytes = 64 << 10,
                                   .max_connections = 256,
                                   .keeps_alive = true,
                                   .grace = 30s});
  if (bound.failed_as(failure::kind::invalid)) throw fatal_error(bound.error().message);
  if (!bound) throw transient_failure(bound.error().message);
  (*bound)->serve(
      {.handle = [&service](http::exchange& exchange) { incoming_post(exchange, service).run(); },
       .refuse = [](int status,
                    const std::string& cause) { return response_of(http_answer::refusal(status, cause)); }});
  return std::move(*bound);
}

}  // namespace meander::endpoints
