#include "actors/engine/expr/operators.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <meander/decimal.hpp>
#include <meander/expression.hpp>
#include <meander/json.hpp>
#include <meander/time.hpp>

#include "actors/engine/expr/lexer.hpp"
#include "actors/engine/expr/utf8.hpp"

namespace meander {
namespace {

using kind = value::kind;
using syntax::cast_type;

constexpr double two_to_the_63 = 9223372036854775808.0;

int order(auto left, auto right) {
  return (left > right ? 1 : 0) - (left < right ? 1 : 0);
}

/// NaN, which only C++ components can make, equals itself and is above all other numbers.
int compare_reals(double left, double right) {
  return std::isunordered(left, right) ? order(std::isnan(left), std::isnan(right)) : order(left, right);
}

/// Converting either side to the other's type would round.
int compare_mixed(std::int64_t integer, double real) {
  if (std::isnan(real) || real >= two_to_the_63) return -1;
  if (real < -two_to_the_63) return 1;
  const auto whole = static_cast<std::int64_t>(real);
  return integer != whole ? order(integer, whole) : order(static_cast<double>(whole), real);
}

std::string json_of(value content) {
  std::string text;
  append_json(text, content);
  return text;
}

[[noreturn]] void refuse(const char* cause, value left, char symbol, value right) {
  throw record_error(std::string(cause) + ": " + json_of(left) + " " + symbol + " " + json_of(right));
}

[[noreturn, gnu::noinline]] void refuse_comparison(value left, value right) {
  throw record_error("cannot compare " + mention(left) + " with " + mention(right));
}

std::optional<value> convert_number(value number, cast_type target, arena& memory) {
  const double real = number.as_number();
  if (target == cast_type::boolean) return value::boolean(compare_values(number, value::integer(0)) != 0);
  if (target == cast_type::decimal)
    return number.is_decimal() || std::isfinite(real) ? std::optional(to_decimal(number, memory))
                                                      : std::nullopt;
  if (target == cast_type::real) {
    const bool in_range =
        !number.is_decimal() ||
        (std::isfinite(real) && (real != 0 || compare_values(number, value::integer(0)) == 0));
    return in_range ? std::optional(value::real(real)) : std::nullopt;
  }
  if (number.type() == kind::integer) return number;
  if (number.is_float()) {
    const bool in_range = real >= -two_to_the_63 && real < two_to_the_63;
    return in_range ? std::optional(value::integer(static_cast<std::int64_t>(real))) : std::nullopt;
  }
  const auto whole = whole_part(number);
  if (!whole || *whole < INT64_MIN || *whole > INT64_MAX) return std::nullopt;
  return value::integer(static_cast<std::int64_t>(*whole));
}

std::optional<value> convert_text(std::string_view text, cast_type target, arena& memory) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  text = text.substr(0, text.find_last_not_of(blanks) + 1);
  if (target == cast_type::boolean) {
    const std::string word = syntax::ascii_lower(text);
    if (word == "true" || word == "t" || word == "yes" || word == "y" || word == "1")
      return value::boolean(true);
    if (word == "false" || word == "f" || word == "no" || word == "n" || word == "0")
      return value::boolean(false);
    return std::nullopt;
  }
  if (target == cast_type::decimal) return parse_decimal(text, memory);
  const auto number = parse_number(text, memory);
  return number ? convert_number(*number, target, memory) : std::nullopt;
}

std::optional<value> convert_to_timestamp(value content, arena& memory) try {
  return content.is_timestamp() ? content : make_timestamp(time_parser().parse_microseconds(content), memory);
} catch (const record_error&) {
  return std::nullopt;
}

/// One is a timestamp, so the other is read as a time too.
[[gnu::noinline]] int compare_times(value left, value right) {
  if (left.is_timestamp() && right.is_timestamp()) {
    // Without its Z, a whole second is a prefix of its fractions, and so sorts before them.
    const auto without_zone = [](value time) { return time.as_text().substr(0, time.as_text().size() - 1); };
    return without_zone(left).compare(without_zone(right));
  }
  const time_parser everyday;
  return order(everyday.parse_microseconds(left), everyday.parse_microseconds(right));
}

/// Only the latest % is ever tried again: whatever an earlier one could take, this one can take too.
bool matches_pattern(std::string_view text, std::string_view pattern, std::string_view escape) {
  std::optional<std::pair<std::string_view, std::string_view>> retry;
  while (!text.empty() || !pattern.empty()) {
    const bool escaped = !escape.empty() && pattern.starts_with(escape);
    if (escaped) pattern.remove_prefix(escape.size());
    if (escaped && pattern.empty()) throw record_error("the LIKE pattern ends with its escape character");

    const std::string_view wanted = utf8::prefix(pattern, 1);
    const std::string_view found = utf8::prefix(text, 1);
    pattern.remove_prefix(wanted.size());
    if (!escaped && wanted == "%") {
      if (pattern.empty()) return true;
      retry = {text, pattern};
    } else if (!found.empty() && (wanted == found || (!escaped && wanted == "_"))) {
      text.remove_prefix(found.size());
    } else if (retry && !retry->first.empty()) {
      retry->first = utf8::skip(retry->first, 1);
      text = retry->first;
      pattern = retry->second;
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace

std::string mention(value content) {
  constexpr std::size_t most_characters = 60;
  if (content.is_number()) {
    const std::string digits = json_of(content);
    return "the number " + digits.substr(0, most_characters) + (digits.size() > most_characters ? "..." : "");
  }
  if (content.is_timestamp()) return "the timestamp " + std::string(content.as_text());
  if (content.type() == kind::boolean) return "the boolean " + json_of(content);
  if (content.type() != kind::text) return std::string(describe(content.type()));
  const std::string_view start = utf8::prefix(content.as_text(), most_characters);
  return "the text '" + std::string(start) + (start.size() < content.as_text().size() ? "...'" : "'");
}

int compare_values(value left, value right) {
  if (left.type() == right.type()) {
    if (left.type() == kind::integer) return order(left.as_integer(), right.as_integer());
    if (left.is_float() && right.is_float()) return compare_reals(left.as_real(), right.as_real());
    if (left.type() == kind::real) return compare_as_decimals(left, right);
    if (left.is_timestamp() || right.is_timestamp()) return compare_times(left, right);
    if (left.type() == kind::text) return left.as_text().compare(right.as_text());
    if (left.type() == kind::boolean) return order(left.as_boolean(), right.as_boolean());
  } else if (left.is_number() && right.is_number()) {
    if (left.is_float()) return -compare_mixed(right.as_integer(), left.as_real());
    return right.is_float() ? compare_mixed(left.as_integer(), right.as_real())
                            : compare_as_decimals(left, right);
  }
  refuse_comparison(left, right);
}

namespace operators {

value general_arithmetic(value left, char symbol, value right, arena* memory) {
  if (left.is_null() || right.is_null()) return {};
  if (!left.is_number() || !right.is_number()) {
    throw record_error(std::string("'") + symbol + "' needs numbers, not " + mention(left) + " and " +
                       mention(right));
  }
  if (left.is_decimal() || right.is_decimal()) return decimal_arithmetic(left, symbol, right, memory);
  const double a = left.as_number();
  const double b = right.as_number();
  if ((symbol == '/' || symbol == '%') && b == 0) refuse("division by zero", left, symbol, right);
  if (both_integers(left, right)) refuse("integer overflow", left, symbol, right);
  const double result = [&] {
    switch (symbol) {
      case '+':
        return a + b;
      case '-':
        return a - b;
      case '*':
        return a * b;
      case '/':
        return a / b;
      default:
        return std::fmod(a, b);
    }
  }();
  if (!std::isfinite(result)) refuse("the result is out of range", left, symbol, right);
  return value::real(result);
}

value minus(value operand, arena* memory) {
  return operand.is_float() ? value::real(-operand.as_real()) : subtract(value::integer(0), operand, memory);
}

void refuse_condition(value condition) {
  throw record_error("expected a condition, not " + mention(condition));
}

value subscript(value whole, value index) {
  if (whole.type() == kind::object && index.type() == kind::text) {
    // Of members with one name the last counts, as with most readers of JSON.
    const auto members = whole.as_object();
    const auto found = std::find_if(members.rbegin(), members.rend(),
                                    [&](const member& each) { return each.name == index.as_text(); });
    return found == members.rend() ? value{} : found->content;
  }
  if (whole.type() == kind::array && index.type() == kind::integer) {
    const auto size = static_cast<std::int64_t>(whole.as_array().size());
    const std::int64_t at = index.as_integer() < 0 ? index.as_integer() + size : index.as_integer();
    return at >= 0 && at < size ? whole.as_array()[static_cast<std::size_t>(at)] : value{};
  }
  if (index.is_null() || index.type() == kind::text || index.type() == kind::integer) return {};
  throw record_error("an index is an integer or text, not " + mention(index));
}

value concatenate(value left, value right, arena& memory) {
  if (left.is_null() || right.is_null()) return {};
  if (left.type() == kind::boolean && right.type() == kind::boolean) {
    throw record_error("'||' joins text; between conditions, write OR");
  }
  const std::string_view head = to_text(left, memory);
  const std::string_view tail = to_text(right, memory);
  check_text_size(head.size() + tail.size());
  const auto joined = memory.new_text(head.size() + tail.size());
  std::copy(tail.begin(), tail.end(), std::copy(head.begin(), head.end(), joined.begin()));
  return value::text({joined.data(), joined.size()});
}

value like(value text, value pattern, std::string_view escape) {
  if (text.is_null() || pattern.is_null()) return {};
  for (const value operand : {text, pattern}) {
    if (operand.type() != kind::text) throw record_error("LIKE needs text, not " + mention(operand));
  }
  return value::boolean(matches_pattern(text.as_text(), pattern.as_text(), escape));
}

std::string_view to_text(value content, arena& memory) {
  if (content.type() == kind::text) return content.as_text();
  const std::string text = json_of(content);
  check_text_size(text.size());
  return memory.copy(text);
}

std::optional<value> convert(value content, cast_type target, arena& memory) {
  if (content.is_null()) return content;
  if (target == cast_type::text) return value::text(to_text(content, memory));
  if (target == cast_type::timestamp) return convert_to_timestamp(content, memory);
  if (content.type() == kind::text) return convert_text(content.as_text(), target, memory);
  if (content.type() == kind::boolean)
    return convert_number(value::integer(content.as_boolean() ? 1 : 0), target, memory);
  if (content.is_number()) return convert_number(content, target, memory);
  return std::nullopt;
}

void check_text_size(std::size_t bytes) {
  if (bytes > max_text_bytes) {
    throw record_error("the result is longer than " + std::to_string(max_text_bytes >> 20) + " MiB");
  }
}

}  // namespace operators
}  // namespace meander
