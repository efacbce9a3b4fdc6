#include <algorithm>
#include <boost/locale/utf.hpp>
#include <clocale>
#include <cwctype>
#include <iterator>

#include <meander/expression.hpp>

#include "actors/engine/expr/functions.hpp"
#include "actors/engine/expr/operators.hpp"
#include "actors/engine/expr/utf8.hpp"

namespace meander {
namespace {

constexpr auto nowhere = std::string_view::npos;

value count(std::size_t number) {
  return value::integer(static_cast<std::int64_t>(number));
}

std::size_t count_argument(const invocation& call, std::size_t index) {
  const std::int64_t number = call.integer(index);
  if (number < 0) call.refuse(index, "a length of 0 or more");
  return static_cast<std::size_t>(number);
}

value length(const invocation& call) {
  const value subject = call.arguments[0];
  return count(subject.type() == value::kind::array ? subject.as_array().size() : utf8::length(call.text(0)));
}

/// The same on every node, whatever locale its process has.
locale_t unicode_locale() {
  static const locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (locale == nullptr)
    throw fatal_error("upper and lower need the locale C.UTF-8, which this machine lacks");
  return locale;
}

template <wint_t (*convert)(wint_t, locale_t)>
value change_case(const invocation& call) {
  const locale_t locale = unicode_locale();
  std::string changed;
  using characters = boost::locale::utf::utf_traits<char>;
  const std::string_view text = call.text(0);
  for (auto next = text.begin(); next != text.end();) {
    const auto code = characters::decode(next, text.end());
    characters::encode(boost::locale::utf::is_valid_codepoint(code) ? convert(code, locale) : 0xFFFD,
                       std::back_inserter(changed));
  }
  return call.new_text(changed);
}

template <bool from_start, bool from_end>
value trim(const invocation& call) {
  std::string_view text = call.text(0);
  const std::string_view unwanted = call.has(1) ? call.text(1) : " \t\r\n";
  while (from_start && !text.empty() && unwanted.find(utf8::prefix(text, 1)) != nowhere)
    text = utf8::skip(text, 1);
  while (from_end && !text.empty()) {
    std::size_t last = text.size() - 1;
    while (last > 0 && !utf8::starts_character(text[last])) --last;
    if (unwanted.find(text.substr(last)) == nowhere) break;
    text = text.substr(0, last);
  }
  return value::text(text);
}

std::string_view suffix(std::string_view text, std::size_t characters) {
  const std::size_t all = utf8::length(text);
  return utf8::skip(text, all - std::min(characters, all));
}

value substring(const invocation& call) {
  const std::string_view text = call.text(0);
  const std::int64_t start = call.integer(1);
  const auto offset = static_cast<std::size_t>(start);
  const std::string_view rest =
      start < 0 ? suffix(text, 0 - offset) : utf8::skip(text, start == 0 ? 0 : offset - 1);
  return value::text(call.has(2) ? utf8::prefix(rest, count_argument(call, 2)) : rest);
}

value left(const invocation& call) {
  const std::string_view text = call.text(0);
  return value::text(utf8::prefix(text, count_argument(call, 1)));
}

value right(const invocation& call) {
  const std::string_view text = call.text(0);
  return value::text(suffix(text, count_argument(call, 1)));
}

template <bool at_start>
value pad(const invocation& call) {
  const std::string_view whole = operators::to_text(call.arguments[0], call.memory);
  const std::size_t width = count_argument(call, 1);
  const std::string_view filler = call.has(2) ? call.text(2) : " ";
  operators::check_text_size(width);
  const std::string text(utf8::prefix(whole, width));
  const std::size_t filler_length = utf8::length(filler);
  std::string padding;
  for (std::size_t filled = utf8::length(text); filled < width && filler_length > 0;
       filled += filler_length) {
    padding += utf8::prefix(filler, width - filled);
  }
  return call.new_text(at_start ? padding + text : text + padding);
}

/// Calls `take` with each piece of the first argument between occurrences of the second.
void for_each_piece(const invocation& call, const auto& take) {
  std::string_view rest = call.text(0);
  const std::string_view separator = call.text(1);
  for (auto at = rest.find(separator); !separator.empty() && at != nowhere; at = rest.find(separator)) {
    take(rest.substr(0, at));
    rest.remove_prefix(at + separator.size());
  }
  take(rest);
}

value replace(const invocation& call) {
  const std::string_view replacement = call.text(2);
  std::string replaced;
  std::string_view before_piece;
  for_each_piece(call, [&](std::string_view piece) {
    replaced.append(before_piece).append(piece);
    operators::check_text_size(replaced.size());
    before_piece = replacement;
  });
  return call.new_text(replaced);
}

value split(const invocation& call) {
  std::size_t size = 0;
  for_each_piece(call, [&](std::string_view) { ++size; });
  const auto pieces = call.memory.new_values(size);
  auto next = pieces.begin();
  for_each_piece(call, [&](std::string_view piece) { *next++ = value::text(piece); });
  return value::array(pieces);
}

value split_part(const invocation& call) {
  const std::int64_t number = call.integer(2);
  if (number == 0) call.refuse(2, "a part counted from 1");
  const value piece = operators::subscript(split(call), value::integer(number > 0 ? number - 1 : number));
  return piece.is_null() ? value::text("") : piece;
}

value concat(const invocation& call) {
  std::string joined;
  for (const value each : call.arguments) {
    if (!each.is_null()) joined += operators::to_text(each, call.memory);
    operators::check_text_size(joined.size());
  }
  return call.new_text(joined);
}

value position(const invocation& call) {
  const std::string_view text = call.text(0);
  const std::size_t at = text.find(call.text(1));
  return count(at == nowhere ? 0 : utf8::length(text.substr(0, at)) + 1);
}

value contains(const invocation& call) {
  if (call.arguments[0].type() != value::kind::array) return value::boolean(position(call).as_integer() > 0);
  return value::boolean(std::ranges::any_of(call.arguments[0].as_array(), [&](value each) {
    return !each.is_null() && compare_values(each, call.arguments[1]) == 0;
  }));
}

value starts_with(const invocation& call) {
  return value::boolean(call.text(0).starts_with(call.text(1)));
}

value ends_with(const invocation& call) {
  return value::boolean(call.text(0).ends_with(call.text(1)));
}

constexpr function text_table[] = {
    {"length", 1, 1, yields::integer, length},
    {"lower", 1, 1, yields::text, change_case<towlower_l>},
    {"upper", 1, 1, yields::text, change_case<towupper_l>},
    {"trim", 1, 2, yields::text, trim<true, true>},
    {"ltrim", 1, 2, yields::text, trim<true, false>},
    {"rtrim", 1, 2, yields::text, trim<false, true>},
    {"substring", 2, 3, yields::text, substring},
    {"substr", 2, 3, yields::text, substring},
    {"left", 2, 2, yields::text, left},
    {"right", 2, 2, yields::text, right},
    {"lpad", 2, 3, yields::text, pad<true>},
    {"rpad", 2, 3, yields::text, pad<false>},
    {"replace", 3, 3, yields::text, replace},
    {"split", 2, 2, yields::array, split},
    {"split_part", 3, 3, yields::text, split_part},
    {"concat", 1, function::any_number, yields::text, concat, true},
    {"strpos", 2, 2, yields::integer, position},
    {"contains", 2, 2, yields::condition, contains},
    {"starts_with", 2, 2, yields::condition, starts_with},
    {"ends_with", 2, 2, yields::condition, ends_with},
};

}  // namespace

std::span<const function> text_functions() {
  return text_table;
}

}  // namespace meander
