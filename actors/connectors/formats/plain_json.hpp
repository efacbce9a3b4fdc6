#pragma once

// Reads the usual values of a line of JSON where they stand. Each function gives what parse_json() would and
// returns the value's end, or else returns null. A line feed must follow somewhere, and then padding.

#include <array>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include <meander/decimal.hpp>
#include <meander/value.hpp>

namespace meander {

inline constexpr std::size_t plain_json_padding = 8;

inline std::uint64_t word_at(const char* text) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  return word;
}

/// `wanted` has no line feed, and is followed by padding too.
inline const char* skip_literal(const char* next, std::string_view wanted) {
  for (; wanted.size() > 8; wanted.remove_prefix(8), next += 8) {
    if (word_at(next) != word_at(wanted.data())) return nullptr;
  }
  return (word_at(next) ^ word_at(wanted.data())) << 8 * (8 - wanted.size()) == 0 ? next + wanted.size()
                                                                                  : nullptr;
}

/// `next` follows the opening quote. The text is a view of the line, and is not checked for UTF-8: `seen`
/// gathers the bits of its bytes, and perhaps of a few more.
inline const char* read_plain_string(const char* next, value& content, std::uint64_t& seen) {
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  for (const char* end = next;; end += 8) {
    const std::uint64_t word = word_at(end);
    seen |= word;
    // The lowest high bit is that of the first quote, backslash or control character.
    const std::uint64_t stops = (((word ^ each_byte * '"') - each_byte) |
                                 ((word ^ each_byte * '\\') - each_byte) | (word - each_byte * ' ')) &
                                ~word & each_byte << 7;
    if (stops == 0) continue;
    end += std::countr_zero(stops) / 8;
    content = value::text({next, end});
    return *end == '"' ? end + 1 : nullptr;
  }
}

/// Without an exponent, and not a negative zero.
inline const char* read_plain_number(const char* next, value& content) {
  const char* const start = next;
  const bool negative = *next == '-';
  next += negative ? 1 : 0;
  std::uint64_t digits = 0;
  const auto take_digits = [&] {
    const char* const first = next;
    for (unsigned digit = 0; (digit = static_cast<unsigned>(*next - '0')) <= 9; ++next)
      digits = digits * 10 + digit;
    return static_cast<std::size_t>(next - first);
  };
  const bool has_zero_first = *next == '0';
  const std::size_t whole = take_digits();
  if (whole == 0 || whole > 18 || (has_zero_first && whole > 1)) return nullptr;
  if (*next != '.') {
    content =
        value::integer(negative ? -static_cast<std::int64_t>(digits) : static_cast<std::int64_t>(digits));
    return negative && digits == 0 ? nullptr : next;
  }
  ++next;
  const std::size_t places = take_digits();
  if (places == 0 || places > 24 || (negative && digits == 0)) return nullptr;
  // A double holds 15 digits and these powers exactly, so their quotient is correctly rounded.
  static constexpr std::array<double, 15> units{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                                1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  double number = 0;
  if (whole + places <= units.size()) {
    number = static_cast<double>(static_cast<std::int64_t>(digits)) / units[places];
    number = negative ? -number : number;
  } else if (std::from_chars(start, next, number).ec != std::errc{} || !prints_as(number, {start, next})) {
    return nullptr;
  }
  content = value::real(number);
  return next;
}

inline const char* read_plain_word(const char* next, value& content) {
  const std::string_view word = *next == 't' ? "true" : *next == 'f' ? "false" : "null";
  content = word == "null" ? value() : value::boolean(word == "true");
  return std::string_view(next, word.size()) == word ? next + word.size() : nullptr;
}

}  // namespace meander
