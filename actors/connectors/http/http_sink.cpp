// Posts records in batches, at least once and in order.

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <cctype>
#include <span>
#include <variant>

#include <meander/detail/credential_header.hpp>
#include <meander/error.hpp>

#include "actors/connectors/connector_types.hpp"
#include "actors/connectors/location.hpp"
#include "actors/connectors/outgoing.hpp"
#include "actors/connectors/retries.hpp"
#include "actors/connectors/secret.hpp"
#include "storage/base/http/client.hpp"

namespace meander {
namespace endpoints {
namespace {

constexpr url_scheme http_scheme{"http", 80, 443};
constexpr std::size_t batch_bytes = std::size_t{1} << 20;
constexpr std::chrono::milliseconds longest_connect = std::chrono::seconds(5);

enum class body_format : std::uint8_t { jsonl, json, object };

using text_or_secret = std::variant<std::string, secret>;

struct http_sink_plan {
  text_or_secret url;
  std::vector<std::pair<std::string, text_or_secret>> headers;
  std::optional<secret> token;
  std::string username;
  std::optional<secret> password;
  std::string ca_file;

  body_format format = body_format::jsonl;
  std::size_t batch = 500;
  std::string id_field;
  retry_rule retry;
  bool goes_on_after_rejection = false;
};

bool is_named(const std::string& header, const char* name) {
  return ::strcasecmp(header.c_str(), name) == 0;
}

std::string why_unanswered(const http::outcome& ended) {
  using problem = http::outcome::problem;
  switch (ended.what) {
    case problem::unusable:
      return ended.detail;
    case problem::no_connection:
      return "it accepts no connection";
    case problem::no_handshake:
      return "the TLS handshake failed";
    case problem::bad_tls_file:
      return "the certificates of the authorities cannot be loaded";
    case problem::untrusted:
      return "its certificate is not trusted: " + ended.detail;
    case problem::wrong_name:
      return "its certificate is not trusted: it is for another name";
    default:
      return "the connection broke, or no answer came in time";
  }
}

class http_sink final : public sending_sink {
 public:
  http_sink(const http_sink_plan& plan, const task_context& task)
      : sending_sink(plan.id_field, task), plan_(plan), client_({.authority = plan.ca_file}) {}

  void start() override {
    require_readable(plan_.ca_file, *task_.files);
    where_ = parse_url(text_of(plan_.url), http_scheme);
    for (const auto& [name, content] : plan_.headers) headers_.emplace_back(name, text_of(content));
    if (plan_.token) headers_.emplace_back("Authorization", "Bearer " + plan_.token->read(*task_.files));
    if (plan_.password) {
      headers_.emplace_back("Authorization",
                            http::basic_authorization(plan_.username, plan_.password->read(*task_.files)));
    }
    if (std::ranges::none_of(headers_,
                             [](const auto& each) { return is_named(each.first, "Content-Type"); })) {
      headers_.emplace_back("Content-Type",
                            plan_.format == body_format::jsonl ? "application/x-ndjson" : "application/json");
    }
  }

 private:
  std::string text_of(const text_or_secret& given) const {
    const auto* hidden = std::get_if<secret>(&given);
    return hidden != nullptr ? hidden->read(*task_.files) : std::get<std::string>(given);
  }

  void send(const table& /*rows*/, const std::vector<outgoing_record>& records, step_output& out) override {
    for (std::size_t first = 0, end = 0; first < records.size(); first = end) {
      std::size_t bytes = records[end++].json.size();
      while (end < records.size() && end - first < plan_.batch &&
             (bytes += records[end].json.size()) < batch_bytes)
        ++end;
      deliver(std::span(records).subspan(first, end - first), static_cast<cause>(first), out);
    }
  }

  /// A batch that the receiver objects to is halved, until the records at fault are found.
  void deliver(std::span<const outgoing_record> batch, cause first, step_output& out) {
    if (!out.rejected.empty() && !plan_.goes_on_after_rejection) return;
    const int status = post(batch);
    if (status / 100 == 2) return;
    if (status != 400 && status != 413 && status != 422) throw unavailable(answered(status));
    if (batch.size() == 1) return out.rejected.push_back({first, answered(status)});
    const std::size_t half = batch.size() / 2;
    deliver(batch.first(half), first, out);
    deliver(batch.subspan(half), first + static_cast<cause>(half), out);
  }

  /// Returns a status that another try would not change.
  int post(std::span<const outgoing_record> batch) {
    const std::string body = body_of(batch);
    http::request request{.url = (where_.tls ? "https://" : "http://") + where_.describe() + where_.target,
                          .headers = headers_,
                          .body = body,
                          .idempotent = true,
                          .connect_timeout = std::min(plan_.retry.timeout, longest_connect),
                          .silence = plan_.retry.timeout,
                          .stop = task_.stop};
    request.headers.emplace_back("Idempotency-Key",
                                 fmt::format("{}-{:016x}", batch.front().id, stable_hash(body)));
    int status = 0;
    plan_.retry.persist(task_.stop, [&] {
      // The answer's body is read only to keep the connection: it has no bound, and may repeat a credential.
      request.receive = [deadline = std::chrono::steady_clock::now() + plan_.retry.timeout](auto...) {
        return std::chrono::steady_clock::now() < deadline;
      };
      const http::outcome ended = client_.send(request);
      // The status settles the batch, whatever becomes of the rest of the answer.
      status = ended.status;
      if (status == 0)
        throw transient_failure("cannot post to " + where_.describe() + ": " + why_unanswered(ended));
      if (status == 408 || status == 409 || status == 425 || status == 429 || status >= 500) {
        throw transient_failure(answered(status), ended.retry_after);
      }
    });
    return status;
  }

  std::string body_of(std::span<const outgoing_record> batch) const {
    const bool is_array = plan_.format == body_format::json;
    std::string body = is_array ? "[" : "";
    for (const outgoing_record& record : batch) body.append(record.json).push_back(is_array ? ',' : '\n');
    if (is_array) body.back() = ']';
    return body;
  }

  std::string answered(int status) const {
    const char* hint = status == 401 || status == 403 ? "; check the credentials"
                       : status / 100 == 3            ? "; redirects are not followed"
                                                      : "";
    return fmt::format("{} answered with status {}{}", where_.describe(), status, hint);
  }

  const http_sink_plan plan_;
  http::client client_;
  location where_;
  http::header_list headers_;
};

text_or_secret read_header(const options& header, const component_setup& setup, blueprint& design) {
  const std::string& name = header.name();
  const auto fits_name = [](unsigned char letter) {
    return std::isalnum(letter) || letter == '-' || letter == '_';
  };
  if (name.empty() || !std::ranges::all_of(name, fits_name))
    header.fail("a header's name has letters, digits, - and _");
  for (const char* own : {"Content-Length", "Transfer-Encoding", "Connection", "Idempotency-Key"}) {
    if (is_named(name, own)) header.fail("the sink sets this header itself");
  }
  if (detail::is_credential_header(name) || header.type() == options::kind::map)
    return secret::from(header, setup, design);
  if (std::ranges::any_of(header.text(), [](unsigned char byte) { return std::iscntrl(byte); })) {
    header.fail("a header's value is one line of text");
  }
  return header.text();
}

void read_credentials(const component_setup& setup, http_sink_plan& plan, blueprint& design) {
  const options& given = setup.options;
  plan.token = secret::if_given(given["token"], setup, design);
  plan.password = secret::if_given(given["password"], setup, design);
  if (plan.password) plan.username = given["username"].text();
  if (given["username"] && !plan.password) given["username"].fail("it goes with `password`");
  const auto headers = std::ranges::count_if(
      plan.headers, [](const auto& each) { return is_named(each.first, "Authorization"); });
  if (headers + (plan.token ? 1 : 0) + (plan.password ? 1 : 0) > 1) {
    given.fail("give only one of `token`, `password` and an Authorization header");
  }
  plan.ca_file = library_file(given["ca_file"], setup, design);
}

blueprint configure_http_sink(const component_setup& setup) {
  const options& given = setup.options;
  blueprint design;
  http_sink_plan plan{.id_field = sending_sink::id_field_from(given),
                      .retry = retry_rule::from(given),
                      .goes_on_after_rejection = tolerates_bad_records(given)};
  if (given["url"].type() == options::kind::map) {
    plan.url = secret::from(given["url"], setup, design);
  } else {
    location_from(given["url"], &http_scheme);
    plan.url = given["url"].text();
  }
  for (const options& header : given["headers"].entries()) {
    plan.headers.emplace_back(header.name(), read_header(header, setup, design));
  }
  read_credentials(setup, plan, design);
  if (given["format"])
    plan.format = static_cast<body_format>(given["format"].one_of({"jsonl", "json", "object"}));
  if (plan.format == body_format::object) plan.batch = 1;
  if (given["batch"])
    plan.batch = given["batch"].integer_between(1, plan.format == body_format::object ? 1 : 100'000);

  // It takes no fragments, since a replay may cut them elsewhere, and would then send other idempotency keys.
  design.structure = structure::sequential;
  design.make = [plan](const task_context& task) { return std::make_unique<http_sink>(plan, task); };
  design.state_layout = "record ids";
  return design;
}

}  // namespace
}  // namespace endpoints

component_type http_sink_type() {
  std::vector<option_help> help{
      {"url", "where to post; {env: NAME} or {file: PATH} if it is secret"},
      {"format", "jsonl (the default), json (an array) or object (one record a request)"},
      {"batch", "the most records in a request (default: 500)"},
      {"headers", "each name's text, or {env: NAME} or {file: PATH}"},
      {"token", "{env: NAME} or {file: PATH}: a bearer token"},
      {"username", "for basic authentication"},
      {"password", "{env: NAME} or {file: PATH}"},
      {"ca_file", "the authorities to trust (default: the system's)"},
      endpoints::sending_sink::help()};
  for (auto& each : endpoints::retry_rule::help()) help.push_back(std::move(each));
  return {"http_sink", "Posts records to a URL", std::move(help), endpoints::configure_http_sink};
}

}  // namespace meander
