#include "actors/broker/client/cursor_text.hpp"

#include <charconv>

namespace meander {
namespace {

constexpr std::string_view before_everything = "0";

void append_digits(std::string& text, std::uint64_t number, int base) {
  char digits[20];
  text.append(digits, std::to_chars(digits, std::end(digits), number, base).ptr);
}

bool take_sign(std::string_view& text, char sign) {
  if (!text.starts_with(sign)) return false;
  text.remove_prefix(1);
  return true;
}

}  // namespace

std::string cursor_text(const event_cursor& cursor) {
  std::string text;
  for (const auto& [log, number] : cursor) {
    if (number == 0) continue;
    if (!text.empty()) text += '.';
    append_digits(text, log, 16);
    text += '-';
    append_digits(text, number, 10);
  }
  return text.empty() ? std::string(before_everything) : text;
}

bool take_number(std::string_view& text, std::uint64_t& number, int base) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return error == std::errc();
}

result<event_cursor> read_cursor(std::string_view text) {
  event_cursor cursor;
  if (text == before_everything) return cursor;
  log_id log = 0;
  while (take_number(text, log, 16) && take_sign(text, '-') && take_number(text, cursor[log])) {
    if (text.empty()) return cursor;
    if (!take_sign(text, '.')) break;
  }
  return failure{failure::kind::invalid,
                 "the cursor is not one that a subscription gave, nor 0 for the beginning"};
}

}  // namespace meander
