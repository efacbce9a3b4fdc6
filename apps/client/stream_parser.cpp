#include <algorithm>
#include <initializer_list>
#include <numeric>
#include <utility>

#include <meander/json.hpp>

#include "actors/broker/client/cursor_text.hpp"
#include "apps/client/event_stream.hpp"
#include "apps/client/failure_json.hpp"

namespace meander {
namespace {

constexpr std::string_view events_heading = R"(["events",")";
/// Far above what a node sends as one notice.
constexpr std::size_t max_notice_bytes = std::size_t{256} << 20;

failure foreign_stream() {
  return {failure::kind::damaged, "the subscription's stream is not one that a Meander node sends"};
}

bool is_notice(value line, std::string_view name, std::initializer_list<value::kind> kinds) {
  if (line.type() != value::kind::array || line.as_array().empty()) return false;
  const value first = line.as_array().front();
  return first.type() == value::kind::text && first.as_text() == name &&
         std::ranges::equal(line.as_array().subspan(1), kinds, {}, &value::type);
}

}  // namespace

result<> stream_parser::parse(std::string_view bytes, std::vector<subscriber_notice>& notices) {
  for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;
       bytes.remove_prefix(end + 1)) {
    text_ += bytes.substr(0, end + 1);
    if (lines_due_ == 0) {
      if (auto parsed = parse_notice(std::exchange(text_, {}), notices); !parsed) return parsed;
    } else if (--lines_due_ == 0) {
      events_.batch =
          std::make_shared<const event_batch>(std::exchange(text_, {}), std::exchange(numbers_, {}));
      notices.emplace_back(std::exchange(events_, {}));
    }
  }
  text_ += bytes;
  return text_.size() <= max_notice_bytes ? result<>() : foreign_stream();
}

result<> stream_parser::begin_events(std::string_view numbers) {
  if (!take_number(numbers, events_.log, 16) || !numbers.starts_with("\",")) return foreign_stream();
  numbers.remove_prefix(2);
  if (!take_number(numbers, events_.upto)) return foreign_stream();
  while (numbers.starts_with(',')) {
    numbers.remove_prefix(1);
    if (!take_number(numbers, numbers_.emplace_back())) return foreign_stream();
  }
  lines_due_ = numbers_.size();
  events_.rows.resize(lines_due_);
  std::iota(events_.rows.begin(), events_.rows.end(), 0U);
  return {};
}

result<> stream_parser::parse_notice(std::string_view line, std::vector<subscriber_notice>& notices) try {
  using enum value::kind;
  if (line == "\n") return {};
  if (line.starts_with(events_heading)) {
    auto begun = begin_events(line.substr(events_heading.size()));
    if (begun && lines_due_ == 0) notices.emplace_back(std::exchange(events_, {}));
    return begun;
  }
  arena memory;
  const value whole = parse_json(line, memory);
  const auto text_at = [&](std::size_t index) { return std::string(whole.as_array()[index].as_text()); };
  const auto number_at = [&](std::size_t index) {
    return static_cast<event_number>(whole.as_array()[index].as_integer());
  };
  if (is_notice(whole, "subscribed", {text, text})) {
    auto start = read_cursor(text_at(1));
    if (!start) return foreign_stream();
    stream_ = text_at(2);
    notices.emplace_back(notice::subscribed{std::move(*start)});
  } else if (is_notice(whole, "missed", {text, integer, integer, text})) {
    notice::missed gap{.origin = text_at(1), .after = number_at(2) - 1, .upto = number_at(3)};
    std::string_view log = whole.as_array()[4].as_text();
    if (!take_number(log, gap.log, 16)) return foreign_stream();
    notices.emplace_back(std::move(gap));
  } else if (is_notice(whole, "error", {text, text})) {
    return failure{failure_kind_named(text_at(2)).value_or(failure::kind::conflict), text_at(1)};
  } else {
    return foreign_stream();
  }
  return {};
} catch (const record_error&) {
  return foreign_stream();
}

}  // namespace meander
