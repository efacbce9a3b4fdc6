#pragma once

// Numbers as digits, which is how those of any length are compared and put in order.

#include <array>
#include <cstdint>
#include <string>

#include <meander/value.hpp>

namespace meander {

// PostgreSQL's limits for arithmetic. They bound the time that one record can take.
inline constexpr std::int64_t most_whole_digits = 131'072;
inline constexpr std::int64_t most_decimal_places = 16'383;

inline constexpr auto exact_powers_of_ten = [] {
  std::array<__int128_t, 38> powers{1};
  for (std::size_t each = 1; each < powers.size(); ++each) powers[each] = powers[each - 1] * 10;
  return powers;
}();

/// `digits` times 10^`exponent`.
struct numeral {
  /// Never for zero.
  bool negative = false;
  /// Without leading zeros, so none for zero.
  std::string digits;
  std::int64_t exponent = 0;

  /// Requires a finite number.
  static numeral of(value number);

  /// How many digits stand before the point. It is 0 for 0.5, and -1 for 0.05.
  std::int64_t point() const { return std::ssize(digits) + exponent; }
  void drop_trailing_zeros() {
    for (; digits.ends_with('0'); ++exponent) digits.pop_back();
  }
  /// A decimal. Without `memory`, one that would need it throws `record_error`.
  value to_value(arena* memory) const;
};

/// The number as a decimal that is not a view, or null if it has no such form.
value short_decimal(value number);

inline bool is_finite(value number) {
  return !number.is_float() || __builtin_isfinite(number.as_real());
}

}  // namespace meander
