#include "actors/engine/vector/json_numbers.hpp"

#include <algorithm>
#include <cmath>

#include <meander/decimal.hpp>

namespace meander {
namespace {

bool is_json_digit(char c) {
  return c >= '0' && c <= '9';
}

/// A double keeps any 15 digits, and a run of more cannot fit between two of the places that are probed.
bool has_long_run(std::string_view text) {
  constexpr std::size_t run = 16;
  const auto in_run = [](char c) { return c >= '.' && c <= '9'; };
  for (std::size_t probe = run - 1; probe < text.size(); probe += run) {
    if (!in_run(text[probe])) continue;
    std::size_t start = probe;
    while (start > 0 && in_run(text[start - 1])) --start;
    while (probe < text.size() && in_run(text[probe])) ++probe;
    // A whole number needs no second look: it is an integer, or the parser has refused it.
    const bool has_exponent = probe < text.size() && (text[probe] | 0x20) == 'e';
    if (probe - start >= run && (has_exponent || text.substr(start, probe - start).find('.') != text.npos))
      return true;
  }
  return false;
}

/// Without a long run, only an exponent such as e-300 takes a number below the normal doubles.
bool has_low_exponent(std::string_view text) {
  for (std::size_t at = text.find('-', 1); at != text.npos; at = text.find('-', at + 1)) {
    if ((text[at - 1] | 0x20) == 'e' && at + 3 < text.size() && is_json_digit(text[at + 3])) return true;
  }
  return false;
}

/// JSON is stricter than parse_decimal(): it has no 01, -.5 or 1.e5.
bool is_json_number(std::string_view text) {
  if (arena unused; !parse_decimal(text, unused)) return false;
  const auto has_digit_at = [&](std::size_t at) { return at < text.size() && is_json_digit(text[at]); };
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::size_t point = text.find('.');
  return has_digit_at(0) && !(text[0] == '0' && has_digit_at(1)) &&
         (point == text.npos || has_digit_at(point + 1));
}

}  // namespace

bool json_numbers::may_have_lost_digits(double nearest) {
  if (!has_long_number_) has_long_number_ = has_long_run(document_);
  if (*has_long_number_ || std::isnormal(nearest)) return *has_long_number_;
  if (!has_tiny_number_) has_tiny_number_ = has_low_exponent(document_);
  return *has_tiny_number_;
}

std::string_view json_numbers::text_of(std::size_t place) {
  std::string_view number;
  for (; passed_ < place; ++passed_) number = next();
  return number;
}

std::string_view json_numbers::next() {
  std::size_t start = 0;
  for (; start < rest_.size() && rest_[start] != '-' && !is_json_digit(rest_[start]); ++start) {
    if (rest_[start] != '"') continue;
    for (++start; start < rest_.size() && rest_[start] != '"';) start += rest_[start] == '\\' ? 2 : 1;
  }
  rest_.remove_prefix(std::min(start, rest_.size()));
  const auto is_after = [](char c) { return c <= ' ' || c == ',' || c == ']' || c == '}' || c == '"'; };
  const std::string_view number(rest_.begin(), std::ranges::find_if(rest_, is_after));
  rest_.remove_prefix(number.size());
  return number;
}

std::string json_numbers::with_zeros(std::string_view document) {
  std::string plain;
  const char* copied = document.data();
  json_numbers numbers(document);
  for (auto number = numbers.next(); !number.empty(); number = numbers.next()) {
    if (!is_json_number(number)) continue;
    plain.append(copied, number.data()).append("0.0");
    copied = number.data() + number.size();
  }
  return plain.append(copied, document.data() + document.size());
}

}  // namespace meander
