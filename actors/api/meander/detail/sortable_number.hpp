#pragma once

// A number as bytes that are equal when the numbers are (1 and 1.0 too), and that sort as they do: the
// highest double that is not above it in 8 bytes, then what an integer has beyond that in 2. Key groups and
// saved state depend on these bytes, so they must never change.
//
// A decimal that equals neither an integer nor a float has the bytes of the highest one below it, and then a
// tail. That starts with 0xff, so whatever else follows a number must start with a lower byte.

#include <bit>
#include <cmath>
#include <cstdint>
#include <string>

#include <meander/detail/bytes.hpp>
#include <meander/value.hpp>

namespace meander::detail {

inline constexpr std::size_t sortable_number_bytes = 10;
inline constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

/// For an integer or a float.
inline void put_sortable_number(byte_cursor out, value number) {
  double floor = number.as_number();
  std::uint16_t beyond = 0;
  if (number.type() == value::kind::integer) {
    const std::int64_t integer = number.as_integer();
    if (floor >= 0x1p63 || static_cast<std::int64_t>(floor) > integer)
      floor = std::nextafter(floor, -HUGE_VAL);
    beyond = static_cast<std::uint16_t>(integer - static_cast<std::int64_t>(floor));
  } else {
    floor += 0.0;  // Turns -0 into 0.
  }
  const auto bits = std::bit_cast<std::uint64_t>(floor);
  put_number(out, __builtin_bswap64((bits & sign_bit) != 0 ? ~bits : bits | sign_bit));
  put_number(out, __builtin_bswap16(beyond));
}

void append_sortable_decimal(std::string& out, value number);

/// The bytes do not tell whether a whole number was a real. Only one with a tail comes back as a decimal.
value take_sortable_number(byte_reader& in, bool real, arena& memory);

}  // namespace meander::detail
