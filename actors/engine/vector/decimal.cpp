// Arithmetic on decimals: in 128 bits where that is sure to be enough, and otherwise on integers of any size.

#include <meander/decimal.hpp>

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>

#include <meander/error.hpp>

#include "actors/engine/vector/numeral.hpp"

namespace meander {
namespace {

using big_integer =
    boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

int sign_of_difference(const auto& left, const auto& right) {
  return (left > right ? 1 : 0) - (left < right ? 1 : 0);
}

bool is_within(__int128_t number, __int128_t limit) {
  return number > -limit && number < limit;
}

/// Two numbers in the same units, with room for their sum.
struct aligned {
  __int128_t left;
  __int128_t right;
  std::uint8_t scale;

  /// Takes what short_decimal() gave.
  static std::optional<aligned> of(value left, value right) {
    if (left.is_null() || right.is_null()) return std::nullopt;
    const std::uint8_t scale = std::max(left.scale(), right.scale());
    for (const value each : {left, right}) {
      const int room = 37 - (scale - each.scale());
      if (room < 0 || !is_within(each.coefficient(), exact_powers_of_ten[room])) return std::nullopt;
    }
    return aligned{left.coefficient() * exact_powers_of_ten[scale - left.scale()],
                   right.coefficient() * exact_powers_of_ten[scale - right.scale()], scale};
  }
};

/// Null unless the operands and the result are short.
value short_arithmetic(value left, char symbol, value right) {
  const auto result = [](__int128_t coefficient, int scale) {
    const bool fits = is_within(coefficient, value::coefficient_limit) && scale <= UINT8_MAX;
    return fits ? value::decimal(coefficient, static_cast<std::uint8_t>(scale)) : value{};
  };
  if (symbol == '*') {
    const auto is_small = [](value each) {
      return !each.is_null() && is_within(each.coefficient(), INT64_MAX);
    };
    if (!is_small(left) || !is_small(right)) return {};
    return result(left.coefficient() * right.coefficient(), left.scale() + right.scale());
  }
  const auto both = symbol == '+' || symbol == '-' ? aligned::of(left, right) : std::nullopt;
  return both ? result(symbol == '+' ? both->left + both->right : both->left - both->right, both->scale)
              : value{};
}

void require_finite(value number) {
  if (!is_finite(number)) throw record_error("a number that is not finite cannot be a decimal");
}

void require_range(std::int64_t whole_digits, std::int64_t places) {
  if (whole_digits <= most_whole_digits && places <= most_decimal_places) return;
  throw record_error("a decimal is out of range: it has more than " +
                     (places > most_decimal_places
                          ? std::to_string(most_decimal_places) + " digits after the point"
                          : std::to_string(most_whole_digits) + " digits before the point"));
}

big_integer ten_to_the(std::int64_t power) {
  return pow(big_integer(10), static_cast<unsigned>(power));
}

struct big_decimal : numeral {
  explicit big_decimal(value number) {
    require_finite(number);
    numeral::operator=(of(number));
    require_range(point(), scale());
  }

  std::int64_t scale() const { return std::max<std::int64_t>(-exponent, 0); }
  /// Requires at least its own scale.
  big_integer units_at(std::int64_t places) const {
    const big_integer size = digits.empty() ? 0 : big_integer(digits) * ten_to_the(places + exponent);
    return negative ? -size : size;
  }
  /// In base 10,000: the power of the first digit, and that digit.
  std::pair<std::int64_t, int> leading_group() const {
    if (digits.empty()) return {0, 0};
    const auto count = static_cast<std::size_t>((point() - 1) & 3) + 1;
    return {(point() - 1) >> 2, std::stoi((digits.substr(0, count) + "000").substr(0, count))};
  }
};

value from_units(const big_integer& units, std::int64_t places, arena* memory) {
  const numeral made{units < 0, units == 0 ? "" : abs(units).str(), -places};
  require_range(made.point(), places);
  return made.to_value(memory);
}

big_integer rounded_quotient(const big_integer& dividend, const big_integer& divisor, rounding rule) {
  big_integer quotient;
  big_integer rest;
  divide_qr(dividend, divisor, quotient, rest);
  const int side = rest.sign() * divisor.sign();
  const bool away = rule == rounding::nearest ? abs(rest) * 2 >= abs(divisor)
                                              : rule == (side < 0 ? rounding::down : rounding::up);
  return away ? quotient + side : quotient;
}

/// As PostgreSQL chooses them: enough for 16 digits, by an estimate in base 10,000.
std::int64_t places_of_quotient(const big_decimal& dividend, const big_decimal& divisor) {
  const auto [upper_power, upper_group] = dividend.leading_group();
  const auto [lower_power, lower_group] = divisor.leading_group();
  const std::int64_t power = upper_power - lower_power - (upper_group <= lower_group ? 1 : 0);
  return std::min<std::int64_t>(std::max({16 - 4 * power, dividend.scale(), divisor.scale()}), 1000);
}

value long_arithmetic(const big_decimal& left, char symbol, const big_decimal& right, arena* memory) {
  if (symbol == '*') {
    return from_units(left.units_at(left.scale()) * right.units_at(right.scale()),
                      left.scale() + right.scale(), memory);
  }
  const std::int64_t scale = std::max(left.scale(), right.scale());
  const big_integer first = left.units_at(scale);
  const big_integer second = right.units_at(scale);
  if (symbol == '+' || symbol == '-')
    return from_units(symbol == '+' ? first + second : first - second, scale, memory);
  if (second == 0) throw record_error("division by zero");
  if (symbol == '%') return from_units(first % second, scale, memory);
  const std::int64_t places = places_of_quotient(left, right);
  return from_units(rounded_quotient(first * ten_to_the(places), second, rounding::nearest), places, memory);
}

int compare_numerals(numeral left, numeral right) {
  const auto sign = [](const numeral& of) { return of.digits.empty() ? 0 : of.negative ? -1 : 1; };
  if (sign(left) != sign(right)) return sign_of_difference(sign(left), sign(right));
  if (left.point() != right.point()) return sign(left) * sign_of_difference(left.point(), right.point());
  left.drop_trailing_zeros();
  right.drop_trailing_zeros();
  return sign(left) * sign_of_difference(left.digits, right.digits);
}

}  // namespace

int compare_as_decimals(value left, value right) {
  if (const auto both = aligned::of(short_decimal(left), short_decimal(right)))
    return sign_of_difference(both->left, both->right);
  if (is_finite(left) && is_finite(right)) return compare_numerals(numeral::of(left), numeral::of(right));
  const auto rank = [](value of) {
    return is_finite(of) ? 0 : std::isnan(of.as_real()) ? 2 : of.as_real() > 0 ? 1 : -1;
  };
  return sign_of_difference(rank(left), rank(right));
}

std::optional<__int128_t> whole_part(value number) {
  if (const value exact = short_decimal(number); !exact.is_null())
    return exact.scale() > 31 ? 0 : exact.coefficient() / exact_powers_of_ten[exact.scale()];
  if (!is_finite(number)) return std::nullopt;
  numeral whole = numeral::of(number);
  if (whole.digits.empty() || whole.point() <= 0) return 0;
  if (whole.point() > 31) return std::nullopt;
  whole.digits.resize(static_cast<std::size_t>(whole.point()), '0');
  whole.exponent = 0;
  return whole.to_value(nullptr).coefficient();
}

value to_decimal(value number, arena& memory) {
  if (number.is_decimal()) return number;
  require_finite(number);
  const value exact = short_decimal(number);
  return exact.is_null() ? numeral::of(number).to_value(&memory) : exact;
}

value decimal_arithmetic(value left, char symbol, value right, arena* memory) {
  const value quick = short_arithmetic(short_decimal(left), symbol, short_decimal(right));
  return quick.is_null() ? long_arithmetic(big_decimal(left), symbol, big_decimal(right), memory) : quick;
}

value round_decimal(value number, std::int64_t places, rounding rule, arena& memory) {
  const big_decimal exact(number);
  places = std::clamp(places, -most_whole_digits - 1, most_decimal_places);
  const std::int64_t scale = std::max(exact.scale(), places);
  const big_integer units = rounded_quotient(exact.units_at(scale), ten_to_the(scale - places), rule);
  return places >= 0 ? from_units(units, places, &memory)
                     : from_units(units * ten_to_the(-places), 0, &memory);
}

}  // namespace meander
