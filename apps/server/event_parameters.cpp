#include "apps/server/event_parameters.hpp"

#include <algorithm>
#include <stdexcept>

#include <meander/json.hpp>
#include <meander/options.hpp>

#include "actors/broker/client/cursor_text.hpp"
#include "actors/broker/client/gateway.hpp"
#include "apps/forms/terminal.hpp"

namespace meander {

event_parameters::event_parameters(texts given, const std::vector<std::string>& known)
    : given_(std::move(given)) {
  for (const auto& [name, content] : given_) {
    if (std::ranges::count(known, name) > 0) continue;
    throw std::invalid_argument("unknown parameter '" + printable(name) + "'; " + suggest(name, known));
  }
}

event_parameters::texts event_parameters::members_of(const std::string& body) {
  arena memory;
  const value whole = parse_json(body, memory);
  if (whole.type() != value::kind::object) throw std::invalid_argument("the body must be a JSON object");
  texts members;
  for (const member& each : whole.as_object()) {
    std::string& text = members[std::string(each.name)];
    if (each.content.type() == value::kind::text) {
      text = each.content.as_text();
    } else if (!each.content.is_null()) {
      append_json(text, each.content);
    }
  }
  return members;
}

std::string event_parameters::text(const std::string& name) const {
  const auto found = given_.find(name);
  return found == given_.end() ? "" : found->second;
}

std::string event_parameters::name(const std::string& parameter) const {
  const auto fit = check_event_name(text(parameter));
  if (!fit) throw std::invalid_argument(parameter + ": " + fit.error().message);
  return text(parameter);
}

std::uint64_t event_parameters::positive(const std::string& name, std::uint64_t otherwise) const {
  const std::string digits = text(name);
  if (digits.empty()) return otherwise;
  std::string_view rest = digits;
  std::uint64_t number = 0;
  if (take_number(rest, number) && rest.empty() && number > 0 && number <= INT64_MAX) return number;
  throw std::invalid_argument(name + ": expected a whole number from 1, not '" + printable(digits) + "'");
}

std::size_t event_parameters::choice(const std::string& name, const std::vector<std::string>& choices,
                                     std::size_t otherwise) const {
  if (text(name).empty()) return otherwise;
  const auto found = std::ranges::find(choices, text(name));
  if (found == choices.end()) throw std::invalid_argument(name + ": expected one of " + joined(choices));
  return static_cast<std::size_t>(found - choices.begin());
}

event_cursor need_cursor(const std::string& text) {
  auto cursor = read_cursor(text);
  if (!cursor) throw std::invalid_argument(cursor.error().message);
  return std::move(*cursor);
}

stream_request read_stream_request(event_parameters::texts parameters, const http_request& request) {
  const event_parameters given(std::move(parameters), {"where", "durable", "from", "count", "format",
                                                       "acknowledge", "client", "resume"});
  const bool from_browser = request.header("Accept").find("text/event-stream") != std::string::npos;
  stream_request asked{.wanted = selector::parse(given.text("where")),
                       .how = {.durable = given.name("durable"),
                               .client = given.name("client"),
                               .resumes = given.choice("resume", {"false", "true"}, 0) == 1},
                       .format = static_cast<stream_format>(
                           given.choice("format", {"jsonl", "sse", "batches"}, from_browser ? 1 : 0)),
                       .count = given.positive("count", UINT64_MAX)};
  asked.acknowledges = given.choice("acknowledge", {"auto", "manual"}, 0) == 0 && !asked.how.durable.empty();
  if (asked.how.resumes && asked.how.client.empty()) throw std::invalid_argument("resume: give `client` too");
  if (asked.format == stream_format::batches && asked.count != UINT64_MAX) {
    throw std::invalid_argument("count: the format 'batches' has none");
  }
  // A browser that reconnects asks for the same URL, so its header is the newer of the two.
  const std::string last_seen = request.header("Last-Event-ID");
  const std::string from = last_seen.empty() ? given.text("from") : last_seen;
  if (!from.empty()) asked.how.from = need_cursor(from);
  return asked;
}

}  // namespace meander
