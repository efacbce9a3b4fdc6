#include "apps/meander/http/exchange.hpp"

#include <fmt/core.h>
#include <httplib.h>

#include <algorithm>

#include "apps/components/endpoints/http_stream.hpp"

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

/// The library's own reading cuts a value at every `=`, which selectors are full of.
std::map<std::string, std::string> query_of(const std::string& target) {
  std::map<std::string, std::string> query;
  for (std::size_t start = target.find('?'), end = 0; start != std::string::npos; start = end) {
    end = target.find('&', start + 1);
    const std::string pair = target.substr(start + 1, end - start - 1);
    if (pair.empty()) continue;
    const std::size_t sign = std::min(pair.find('='), pair.size());
    query[pair.substr(0, sign)] =
        httplib::detail::decode_url(pair.substr(std::min(sign + 1, pair.size())), true);
  }
  return query;
}

/// The library's server, used only to parse one request and to write its reply.
class exchange final : httplib::Server {
 public:
  exchange(http_connection& connection, http_service& service, const std::function<void()>& admitted)
      : connection_(connection), service_(service), admitted_(admitted) {
    svr_sock_ = connection.socket();  // Without one, the library takes itself to be stopping.
    set_default_headers({{"Cache-Control", "no-store"},
                         {"X-Content-Type-Options", "nosniff"},
                         {"Content-Security-Policy", content_security_policy}});
    set_pre_routing_handler([this](const auto& request, auto& response) { return admit(request, response); });
    set_error_handler(Handler([this](const auto&, auto& response) { explain(response); }));
    Post(".*", Handler([this](const auto& request, auto& response) { answer(request, response); }));
  }
  ~exchange() override {
    if (counted_among_ != nullptr) --*counted_among_;
  }

  void run() {
    http_stream stream(connection_);
    bool closed = false;
    process_request(stream, /*close_connection=*/true, closed, simplify_request);
  }

 private:
  HandlerResponse admit(const httplib::Request& request, httplib::Response& response) {
    head_read_ = true;
    const std::string method = request.method == "HEAD" ? "GET" : request.method;
    const std::string allowed = find_route(method, request.path);
    auto refused = screen_request(service_.rules, route_ == nullptr ? "GET" : method,
                                  route_ == nullptr || route_->needs_token,
                                  [&](const std::string& name) { return request.get_header_value(name); });
    if (!refused && route_ == nullptr) {
      refused = allowed.empty() ? error_reply(404, "there is nothing at " + request.path)
                                : error_reply(405, request.path + " takes " + allowed);
      if (!allowed.empty()) response.set_header("Allow", allowed);
    }
    if (refused) {
      if (refused->status == 401) response.set_header("WWW-Authenticate", "Bearer");
      fill(response, *refused);
    } else if (method == "GET") {
      answer(request, response);
    } else {
      connection_.allow(max_http_body_bytes, 30s);
      return HandlerResponse::Unhandled;  // The library reads the body, and then calls answer().
    }
    return HandlerResponse::Handled;
  }

  /// Returns the methods that the path takes.
  std::string find_route(const std::string& method, const std::string& path) {
    std::string allowed;
    for (const http_route& route : service_.routes) {
      auto names = match(route.path, path);
      if (!names) continue;
      allowed += (allowed.empty() ? "" : ", ") + route.method;
      if (route.method != method) continue;
      route_ = &route;
      names_ = std::move(*names);
    }
    return allowed;
  }

  void answer(const httplib::Request& request, httplib::Response& response) {
    if (connection_.ran_out_of_bytes()) return fill(response, body_too_large());
    admitted_();
    try {
      const auto header = [&](const std::string& name) { return request.get_header_value(name); };
      fill(response, route_->answer({names_, request.body, query_of(request.target), header}));
    } catch (const std::exception& error) {
      fill(response, error_reply(500, error.what()));
    }
  }

  void fill(httplib::Response& response, const http_reply& reply) {
    response.status = reply.status;
    if (!reply.stream) return response.set_content(reply.body, reply.content_type);
    counted_among_ = reply.is_subscription ? &service_.subscriptions : &service_.streams;
    const int most = reply.is_subscription ? http_service::max_subscriptions : http_service::max_streams;
    if (++*counted_among_ > most) {
      const char* what = reply.is_subscription ? "subscribers" : "taps";
      return fill(response, error_reply(429, fmt::format("a node serves at most {} {} at once", most, what)));
    }
    const auto provide = [this, stream = reply.stream](std::size_t /*offset*/, httplib::DataSink& sink) {
      // An empty chunk would end the body.
      stream([&](std::string_view bytes) {
        return bytes.empty() ? !connection_.has_ended() : sink.write(bytes.data(), bytes.size());
      });
      sink.done();
      return true;
    };
    response.set_chunked_content_provider(reply.content_type, provide);
  }

  /// Gives the library's own refusals a body.
  void explain(httplib::Response& response) {
    if (!response.body.empty()) return;
    if (!connection_.ran_out_of_bytes()) {
      fill(response, error_reply(response.status, "the request is malformed, or came too slowly"));
    } else if (head_read_) {
      fill(response, body_too_large());
    } else {
      fill(response,
           error_reply(431, fmt::format("a request's head has at most {} KiB", max_http_head_bytes >> 10)));
    }
  }

  http_connection& connection_;
  http_service& service_;
  const std::function<void()>& admitted_;
  const http_route* route_ = nullptr;
  std::vector<std::string> names_;
  bool head_read_ = false;
  std::atomic<int>* counted_among_ = nullptr;
};

}  // namespace

void exchange_one(http_connection& connection, http_service& service, const std::function<void()>& admitted) {
  exchange(connection, service, admitted).run();
}

void send_unasked(http_connection& connection, const http_reply& reply) {
  connection.write(fmt::format(
      "HTTP/1.1 {} Refused\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
      reply.status, reply.content_type, reply.body.size(), reply.body));
}

}  // namespace meander
