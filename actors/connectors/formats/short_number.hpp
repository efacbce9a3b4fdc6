#pragma once

// Reads the usual number of a CSV cell with no branch on its length, which could not be predicted.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include <meander/value.hpp>

namespace meander {

/// So many bytes after the text must be readable.
inline constexpr std::size_t short_number_padding = 8;

/// An integer, or with `AsReal` a float, that has up to eight characters after any minus sign. Null for
/// anything else, such as a fraction without `AsReal`, or a code like 0123.
template <bool AsReal>
[[gnu::always_inline]] inline value read_short_number(std::string_view text, char decimal_mark) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  std::uint64_t word = 0;
  if (text.empty() || text.size() > sizeof word) return {};
  std::memcpy(&word, text.data(), sizeof word);
  if (text[0] == '0' && text.size() > 1 && text[1] != decimal_mark) return {};

  // A digit in each byte, the last in the highest.
  word = (word ^ each_byte * '0') << 8 * (sizeof word - text.size());
  const std::uint64_t others = ((word + each_byte * (0x80 - 10)) | word) & each_byte << 7;
  std::size_t places = 0;
  if (others != 0) {
    places = static_cast<std::size_t>(std::countl_zero(others)) / 8;
    const bool is_one = (others & (others - 1)) == 0;
    if (!AsReal || !is_one || places == 0 || text[text.size() - 1 - places] != decimal_mark) return {};
    word = (word & (0 - (others << 1))) | (word & ((others >> 7) - 1)) << 8;
  }
  // Neighbours join to numbers of two digits, then of four, then of eight.
  word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
  word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
  const auto digits = static_cast<std::int64_t>((word * 10'000 + (word >> 32)) & 0xffffffff);
  if (!AsReal) return value::integer(negative ? -digits : digits);

  static constexpr std::array<double, sizeof word> units{1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
  const double size = static_cast<double>(digits) / units[places];
  // -0 is the integer 0, and -0.0 keeps its sign.
  return value::real(negative && (digits != 0 || places != 0) ? -size : size);
}

/// A cell without its quotes, by its place in some text.
struct cell_span {
  /// Added to the size of a quoted cell that is empty or has escapes, which makes it too long for a number.
  static constexpr std::uint32_t is_special = 1U << 31;

  std::uint32_t start;
  std::uint32_t size;
};

/// Every `stride`th cell.
struct cell_column {
  const char* text;
  const cell_span* first;
  std::size_t stride;
};

// These fill `numbers` for as long as read_short_number() takes the cells, and return how many it took. They
// use AVX-512 if the processor has it.
std::size_t read_short_numbers(cell_column cells, char decimal_mark, std::span<std::int64_t> numbers);
std::size_t read_short_numbers(cell_column cells, char decimal_mark, std::span<double> numbers);

}  // namespace meander
