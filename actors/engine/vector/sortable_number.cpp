// A decimal's tail is its mark, the place of its point in 8 bytes, its digits without trailing zeros, and a
// 0. All but the mark are inverted if it is negative, as all numbers between two neighbouring floats then
// are.

#include <meander/detail/sortable_number.hpp>

#include <meander/decimal.hpp>

#include "actors/engine/vector/numeral.hpp"

namespace meander::detail {
namespace {

constexpr char tail_mark = '\xff';

/// The highest integer or float that is not above the decimal.
value highest_not_above(value number) {
  value below = value::real(number.as_real());
  if (compare_as_decimals(below, number) > 0) below = value::real(std::nextafter(below.as_real(), -HUGE_VAL));
  // Only from 2^53 on are there integers between floats.
  if (std::abs(below.as_real()) < 0x1p53 || below.as_real() < -0x1p63 || below.as_real() >= 0x1p63)
    return below;
  const value whole = value::integer(static_cast<std::int64_t>(whole_part(number).value()));
  return compare_as_decimals(whole, number) > 0 ? value::integer(whole.as_integer() - 1) : whole;
}

}  // namespace

void append_sortable_decimal(std::string& out, value number) {
  const value below = highest_not_above(number);
  out.resize(out.size() + sortable_number_bytes);
  put_sortable_number({out.data() + out.size() - sortable_number_bytes}, below);
  if (compare_as_decimals(below, number) == 0) return;

  numeral exact = numeral::of(number);
  exact.drop_trailing_zeros();
  const std::uint64_t flip = exact.negative ? UINT64_MAX : 0;
  out += tail_mark;
  put_number(out, __builtin_bswap64(static_cast<std::uint64_t>(exact.point()) ^ sign_bit ^ flip));
  for (const char digit : exact.digits + '\0') out += static_cast<char>(digit ^ flip);
}

value take_sortable_number(byte_reader& in, bool real, arena& memory) {
  const std::uint64_t bits = __builtin_bswap64(in.number<std::uint64_t>());
  const std::uint16_t beyond = __builtin_bswap16(in.number<std::uint16_t>());
  const auto floor = std::bit_cast<double>((bits & sign_bit) != 0 ? bits ^ sign_bit : ~bits);
  if (byte_reader ahead = in; ahead.left() == 0 || ahead.number<char>() != tail_mark) {
    const bool is_integer = floor == std::trunc(floor) && floor >= -0x1p63 && floor < 0x1p63;
    if (!is_integer || (real && beyond == 0)) return value::real(floor);
    return value::integer(static_cast<std::int64_t>(floor) + beyond);
  }

  in.take(1);
  numeral exact{.negative = floor < 0};
  const std::uint64_t flip = exact.negative ? UINT64_MAX : 0;
  const auto point =
      static_cast<std::int64_t>(__builtin_bswap64(in.number<std::uint64_t>()) ^ sign_bit ^ flip);
  while (const auto digit = static_cast<char>(in.number<char>() ^ flip)) exact.digits += digit;
  exact.exponent = point - std::ssize(exact.digits);
  return exact.to_value(&memory);
}

}  // namespace meander::detail
