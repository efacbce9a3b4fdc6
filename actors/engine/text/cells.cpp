#include "actors/engine/text/cells.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include <meander/decimal.hpp>
#include <meander/error.hpp>
#include <meander/json.hpp>

#include "actors/engine/text/text_encoding.hpp"

namespace meander {
namespace {

using kind = number_reading::kind;

/// A double holds every integer of this many digits, and the powers of ten up to it, exactly. So their
/// quotient is correctly rounded.
constexpr std::size_t exact_digits = 15;
constexpr std::array<double, exact_digits + 1> powers_of_ten{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                             1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

constexpr std::string_view typeset_minus = "\u2212";

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_among(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [text](std::string_view word) { return same_but_for_case(text, word); });
}

/// For well-formed numbers with many digits or an exponent.
[[gnu::noinline]] number_reading read_long_number(std::string_view text, kind what, bool whole) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const std::size_t comma = text.find(','); comma != std::string_view::npos)
    return read_long_number(std::string(text).replace(comma, 1, "."), what, whole);
  if (whole) {
    std::int64_t integer = 0;
    if (std::from_chars(text.begin(), text.end(), integer).ec == std::errc{})
      return {what, false, value::integer(integer)};
    what = kind::code;
  }
  double real = HUGE_VAL;
  const auto read = std::from_chars(text.begin(), text.end(), real);
  if (read.ptr != text.end() || (read.ec != std::errc{} && what == kind::doubtful)) return {};
  return {what, whole || !prints_as(real, text), value::real(real)};
}

number_reading read_ungrouped(std::string_view text, char decimal_mark) {
  const bool negative = text.starts_with('-');
  const bool plus = text.starts_with('+');
  std::size_t at = negative || plus ? 1 : 0;
  std::uint64_t digits = 0;
  const auto take_digits = [&] {
    const std::size_t start = at;
    for (; at < text.size() && is_digit(text[at]); ++at)
      digits = digits * 10 + static_cast<unsigned>(text[at] - '0');
    return at - start;
  };

  const std::size_t before_mark = take_digits();
  kind what = before_mark > 1 && text[at - before_mark] == '0' ? kind::code : kind::plain;
  const bool has_mark = at < text.size() && text[at] == decimal_mark;
  at += has_mark ? 1 : 0;
  const std::size_t after_mark = has_mark ? take_digits() : 0;
  if ((has_mark ? after_mark : before_mark) == 0) return {};

  if (at < text.size()) {
    if ((text[at] != 'e' && text[at] != 'E') || at + 1 == text.size()) return {};
    if (what == kind::plain && !has_mark && is_digit(text[at + 1])) what = kind::doubtful;
    return read_long_number(text, what, false);
  }
  if (what == kind::plain && plus && !has_mark) what = kind::doubtful;
  if (before_mark + after_mark > exact_digits) return read_long_number(text, what, !has_mark);
  const auto magnitude = static_cast<std::int64_t>(digits);
  if (!has_mark) return {what, false, value::integer(negative ? -magnitude : magnitude)};
  const double real = static_cast<double>(magnitude) / powers_of_ten[after_mark];
  return {what, false, value::real(negative ? -real : real)};
}

/// Leaves a separator that is not followed by exactly three digits, or that follows the decimal mark.
std::string without_grouping(std::string_view text, char decimal_mark) {
  const std::array<std::string_view, 5> separators{decimal_mark == '.' ? "," : ".", " ", "'", "\u00a0",
                                                   "\u202f"};
  std::string plain;
  while (!text.empty() && text.front() != decimal_mark) {
    plain += text.front();
    text.remove_prefix(1);
    for (const auto separator : separators) {
      if (!is_digit(plain.back()) || !text.starts_with(separator)) continue;
      const std::string_view rest = text.substr(separator.size());
      if (std::ranges::find_if_not(rest, is_digit) - rest.begin() == 3) text = rest;
    }
  }
  return plain += text;
}

std::optional<value> as_integer(value number) {
  if (number.type() == value::kind::integer) return number;
  const double real = number.as_real();
  if (std::abs(real) >= powers_of_ten[exact_digits] || real != std::trunc(real)) return std::nullopt;
  return value::integer(static_cast<std::int64_t>(real));
}

value as_real(value number) {
  return number.type() == value::kind::real ? number : value::real(static_cast<double>(number.as_integer()));
}

bool is_exact_as_real(value number) {
  constexpr std::int64_t most = std::int64_t{1} << 53;
  return number.type() == value::kind::real || (number.as_integer() >= -most && number.as_integer() <= most);
}

/// Nothing also for a number that needs a decimal.
std::optional<value> fit(const number_reading& read, column_type type) {
  if (read.what == kind::none) return std::nullopt;
  if (read.rounded && (type != column_type::real || !std::isfinite(read.number.as_real())))
    return std::nullopt;
  switch (type) {
    case column_type::integer:
      return as_integer(read.number);
    case column_type::real:
      return as_real(read.number);
    case column_type::seen_integer:
      // A fraction after many whole numbers is still a number of the same column, and is kept exactly.
      if (read.what != kind::plain) return std::nullopt;
      return as_integer(read.number).value_or(read.number);
    case column_type::seen_real:
      if (read.what == kind::code) return std::nullopt;
      return is_exact_as_real(read.number) ? as_real(read.number) : read.number;
    default:
      return std::nullopt;
  }
}

/// For a text that read_number() takes: with a point, and without groups or a typeset sign.
std::string plain_number(std::string_view text, char decimal_mark) {
  std::string plain = text.starts_with(typeset_minus) ? "-" : "";
  for (const char c : text) {
    if (c == decimal_mark) plain += '.';
    if (is_digit(c) || c == '-' || c == 'e' || c == 'E') plain += c;
  }
  return plain;
}

/// A column that was not declared keeps the digits of a long number, unless it is written as codes are.
std::optional<value> fit_decimal(std::string_view text, const number_reading& read, column_type type,
                                 char decimal_mark, arena& memory) {
  if (read.what == kind::none) return std::nullopt;
  const std::string plain = plain_number(text, decimal_mark);
  const std::string_view size = std::string_view(plain).substr(plain.starts_with('-') ? 1 : 0);
  const bool is_code = size.size() > 1 && size[0] == '0' && is_digit(size[1]);
  const bool is_seen =
      type == column_type::seen_real || (type == column_type::seen_integer && read.what != kind::doubtful);
  return type == column_type::decimal || (is_seen && read.rounded && !is_code) ? parse_decimal(plain, memory)
                                                                               : std::nullopt;
}

[[noreturn]] void refuse(std::string_view text, column_type type, std::string_view column) {
  std::string message = fmt::format("'{}' in column '{}' ", escaped_utf8(text, 80), column);
  if (type == column_type::boolean) throw record_error(message + "is not true or false, as `types` declares");
  if (type == column_type::integer)
    message += "is not an integer, as `types` declares";
  else if (type == column_type::real || type == column_type::decimal)
    message += "is not a number, as `types` declares";
  else
    message += fmt::format(
        "does not fit the column's other cells, which are numbers; `types: {{{}: text}}` reads them all as "
        "text",
        column);
  if (text.find_first_not_of("0123456789-") != std::string_view::npos &&
      (read_number(text, {'.', true}).what == kind::plain ||
       read_number(text, {',', true}).what == kind::plain)) {
    message += "; `decimal: point` or `decimal: comma` says how CSV numbers are written";
  }
  throw record_error(message);
}

}  // namespace

number_reading read_number(std::string_view text, number_style style) {
  const number_reading read = read_ungrouped(text, style.decimal_mark);
  if (read.what != kind::none || text.empty() || !is_digit(text.back())) return read;
  if (text.starts_with(typeset_minus))
    return read_number("-" + std::string(text.substr(typeset_minus.size())), style);
  // 1,234.5 has only one meaning, but 1,234 has two.
  if (!style.grouped && text.find(style.decimal_mark) == std::string_view::npos) return read;
  return read_ungrouped(without_grouping(text, style.decimal_mark), style.decimal_mark);
}

bool may_group_thousands(std::string_view number) {
  number.remove_prefix(number.find_first_of("0123456789.,"));
  const std::size_t mark = number.find_first_of(".,");
  return mark >= 1 && mark <= 3 && number.size() == mark + 4 && number.front() != '0';
}

bool groups_millions(std::string_view text, char separator) {
  return std::ranges::count(text, separator) >= 2 &&
         text.find(separator) <= text.find_first_of("0123456789") + 3 &&
         read_number(text, {separator == ',' ? '.' : ',', true}).what == kind::plain;
}

bool same_but_for_case(std::string_view first, std::string_view second) {
  return std::ranges::equal(
      first, second, [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); });
}

void settle_decimal_mark(std::string_view text, number_style& style, std::string_view column) {
  const std::size_t at = text.find_last_of(".,");
  if (at == std::string_view::npos || read_number(text, {text[at]}).what != kind::plain) return;
  if (text[at] == '.' && may_group_thousands(text)) {
    throw record_error(
        fmt::format("'{}' in column '{}' may be a fraction or a number of thousands; say which mark starts a "
                    "fraction, with `decimal: point` or `decimal: comma`",
                    text, column));
  }
  style = {text[at]};
}

bool marks_missing_number(std::string_view text) {
  return text.size() <= 4 && is_among(text, {"", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-"});
}

namespace {

[[gnu::noinline]] value read_unusual_cell(std::string_view text, column_type type, number_style style,
                                          std::string_view column, arena& memory) {
  text = trimmed(text);
  if (type == column_type::boolean) {
    if (is_among(text, {"true", "t", "yes", "y", "1"})) return value::boolean(true);
    if (is_among(text, {"false", "f", "no", "n", "0"})) return value::boolean(false);
  } else {
    const number_reading read = read_number(text, style);
    if (const auto number = fit(read, type)) return *number;
    if (const auto number = fit_decimal(text, read, type, style.decimal_mark, memory)) return *number;
    if (!style.grouped && groups_millions(text, style.decimal_mark == '.' ? ',' : '.'))
      return read_unusual_cell(text, type, {style.decimal_mark, true}, column, memory);
  }
  if (!marks_missing_number(text)) refuse(text, type, column);
  return {};
}

value read_timestamp(value content, const time_style& style, std::string_view field, arena& memory) try {
  if (content.type() == value::kind::text && !content.is_timestamp()) {
    const std::string_view text = trimmed(content.as_text());
    if (marks_missing_number(text)) return {};
    const auto number = style.has_format ? std::nullopt : parse_number(text, memory);
    const bool is_date =
        number && number->type() == value::kind::integer && detail::looks_like_date(number->as_integer());
    content = number && !is_date ? *number : value::text(text);
  }
  const std::int64_t microseconds = style.parser.parse_microseconds(content);
  if (content.is_number() && !style.has_format) {
    time_history alone(field);
    alone.accept_number(content.as_number());
    if (const auto doubt = alone.doubt()) throw record_error(*doubt);
  }
  return make_timestamp(microseconds, memory);
} catch (const record_error& wrong) {
  throw record_error(fmt::format("column '{}' is declared a timestamp: {}", field, wrong.what()));
}

}  // namespace

[[gnu::flatten]] value read_typed_cell(std::string_view text, column_type type, number_style style,
                                       std::string_view column, arena& memory) {
  if (type == column_type::decimal) {
    if (const auto number = style.decimal_mark == '.' ? parse_decimal(text, memory) : std::nullopt)
      return *number;
  } else if (const auto number = fit(read_ungrouped(text, style.decimal_mark), type)) {
    return *number;
  }
  return read_unusual_cell(text, type, style, column, memory);
}

value convert_value(value content, column_type type, const time_style& times, std::string_view field,
                    arena& memory) {
  if (content.is_null() || (type == column_type::decimal && content.is_decimal())) return content;
  if (type == column_type::timestamp) return read_timestamp(content, times, field, memory);
  if (content.type() == value::kind::text) {
    const std::string_view text = content.as_text();
    return type == column_type::text ? value::text(text) : read_typed_cell(text, type, {}, field, memory);
  }
  std::string json;
  append_json(json, content);
  return type == column_type::text ? value::text(memory.copy(json))
                                   : read_typed_cell(json, type, {}, field, memory);
}

}  // namespace meander
