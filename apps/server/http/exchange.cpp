#include "apps/server/http/exchange.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "storage/base/http/server.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

/// The dashboard loads and calls only its own node, runs no inline script, and cannot be framed.
constexpr const char* content_security_policy =
    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// What the path has for each `*` of the pattern, if it matches.
std::optional<std::vector<std::string>> match(std::string_view pattern, std::string_view path) {
  std::vector<std::string> names;
  for (const char wanted : pattern) {
    const std::string_view part = path.substr(0, wanted == '*' ? path.find('/') : 1);
    if (part.empty() || (wanted != '*' && part[0] != wanted)) return std::nullopt;
    if (wanted == '*') names.emplace_back(part);
    path.remove_prefix(part.size());
  }
  return path.empty() ? std::optional(names) : std::nullopt;
}

/// A value may hold `=`, which selectors are full of.
std::map<std::string, std::string> query_of(const std::string& target) {
  std::map<std::string, std::string> query;
  for (std::size_t start = target.find('?'), end = 0; start != std::string::npos; start = end) {
    end = target.find('&', start + 1);
    const std::string pair = target.substr(start + 1, end - start - 1);
    if (pair.empty()) continue;
    const std::size_t sign = std::min(pair.find('='), pair.size());
    std::string content = pair.substr(std::min(sign + 1, pair.size()));
    std::ranges::replace(content, '+', ' ');
    query[pair.substr(0, sign)] = http::percent_decoded(content);
  }
  return query;
}

http::response response_of(http_reply reply) {
  http::response response{.status = reply.status,
                          .headers = {{"Content-Type", reply.content_type},
                                      {"Cache-Control", "no-store"},
                                      {"X-Content-Type-Options", "nosniff"},
                                      {"Content-Security-Policy", content_security_policy}},
                          .body = std::move(reply.body)};
  if (reply.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  return response;
}

/// One request, from the guard to its route's reply.
class routed_request {
 public:
  routed_request(http::exchange& exchange, http_service& service) : exchange_(exchange), service_(service) {}
  routed_request(const routed_request&) = delete;
  routed_request& operator=(const routed_request&) = delete;
  ~routed_request() {
    if (counted_among_ != nullptr) --*counted_among_;
  }

  void run() {
    const std::string method = exchange_.method() == "HEAD" ? "GET" : exchange_.method();
    const std::string target = exchange_.target();
    const std::string path = http::percent_decoded(target.substr(0, target.find('?')));
    const std::string allowed = find_route(method, path);
    request_.header = [this](const std::string& name) { return exchange_.header(name); };
    auto refused = screen_request(service_.rules, route_ == nullptr ? "GET" : method,
                                  route_ == nullptr || route_->needs_token, request_.header);
    if (refused) return send(std::move(*refused));
    if (route_ == nullptr) return refuse_route(path, allowed);
    if (method != "GET" && !read_body()) return;
    request_.query = query_of(target);
    if (exchange_.admit()) send(answer());
  }

 private:
  /// Returns the methods that the path takes.
  std::string find_route(const std::string& method, const std::string& path) {
    std::string allowed;
    for (const http_route& route : service_.routes) {
      auto names = match(route.path, path);
      if (!names) continue;
      allowed += (allowed.empty() ? "" : ", ") + route.method;
      if (route.method != method) continue;
      route_ = &route;
      request_.names = std::move(*names);
    }
    return allowed;
  }

  void refuse_route(const std::string& path, const std::string& allowed) {
    if (allowed.empty()) return send(error_reply(404, "there is nothing at " + path));
    http::response response = response_of(error_reply(405, path + " takes " + allowed));
    response.headers.emplace_back("Allow", allowed);
    exchange_.reply(std::move(response));
  }

  /// Returns false if it has refused the request.
  bool read_body() {
    using body_end = http::exchange::body_end;
    const body_end end = exchange_.read_body(max_http_body_bytes, 30s, [this](std::string_view bytes) {
      request_.body += bytes;
      return true;
    });
    if (end == body_end::whole) return true;
    send(end == body_end::too_large
             ? error_reply(413, fmt::format("a request's body has at most {} MiB", max_http_body_bytes >> 20))
             : error_reply(400, "the request is malformed, or came too slowly"));
    return false;
  }

  http_reply answer() const {
    try {
      return route_->answer(request_);
    } catch (const std::exception& error) {
      return error_reply(500, error.what());
    }
  }

  void send(http_reply reply) {
    if (!reply.stream) return exchange_.reply(response_of(std::move(reply)));
    counted_among_ = reply.is_subscription ? &service_.subscriptions : &service_.streams;
    const int most = reply.is_subscription ? http_service::max_subscriptions : http_service::max_streams;
    if (++*counted_among_ > most) {
      const char* what = reply.is_subscription ? "subscribers" : "taps";
      return send(error_reply(429, fmt::format("a node serves at most {} {} at once", most, what)));
    }
    if (reply.is_subscription) exchange_.set_aside();
    exchange_.stream(response_of({.status = reply.status, .content_type = reply.content_type}), reply.stream);
  }

  http::exchange& exchange_;
  http_service& service_;
  const http_route* route_ = nullptr;
  http_request request_;
  std::atomic<int>* counted_among_ = nullptr;
};

}  // namespace

http::service routed_service(http_service& api) {
  return {.handle = [&api](http::exchange& exchange) { routed_request(exchange, api).run(); },
          .refuse =
              [&api](int status, const std::string& cause) {
                const bool lacks_tls = status == 403 && api.rules.tls;
                return response_of(error_reply(status, lacks_tls ? cause + " and give --tls DIR" : cause));
              }};
}

}  // namespace meander
