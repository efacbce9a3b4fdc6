#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>

#include <meander/decimal.hpp>
#include <meander/expression.hpp>

#include "actors/engine/expr/functions.hpp"
#include "actors/engine/expr/operators.hpp"

namespace meander {
namespace {

value finite(const invocation& call, double result) {
  if (std::isfinite(result)) return value::real(result);
  throw record_error(std::string(call.name) + " has no finite result for " + mention(call.arguments[0]) +
                     (call.has(1) ? " and " + mention(call.arguments[1]) : ""));
}

template <double (*apply)(double)>
value of_real(const invocation& call) {
  return finite(call, apply(call.number(0).as_number()));
}

template <double (*apply)(double, double)>
value of_reals(const invocation& call) {
  const double first = call.number(0).as_number();
  return finite(call, apply(first, call.number(1).as_number()));
}

template <double (*apply)(double), rounding rule>
value to_whole(const invocation& call) {
  const value number = call.number(0);
  if (number.is_decimal()) return round_decimal(number, 0, rule, call.memory);
  return number.type() == value::kind::integer ? number : value::real(apply(number.as_real()) + 0.0);
}

value absolute(const invocation& call) {
  const value number = call.number(0);
  return std::signbit(number.as_number()) ? operators::minus(number, &call.memory) : number;
}

value sign(const invocation& call) {
  return value::integer(compare_values(call.number(0), value::integer(0)));
}

value modulo(const invocation& call) {
  return operators::remainder(call.arguments[0], call.arguments[1], &call.memory);
}

value pi(const invocation& /*call*/) {
  return value::real(std::numbers::pi);
}

double to_radians(double degrees) {
  return degrees / 180 * std::numbers::pi;
}

double to_degrees(double radians) {
  return radians / std::numbers::pi * 180;
}

/// Drops the last `dropped` digits of `number`, going to the nearest, with halves away from zero.
std::int64_t drop_digits(std::int64_t number, std::int64_t dropped) {
  for (; dropped > 1 && number != 0; --dropped) number /= 10;
  return number / 10 + number % 10 / 5;
}

/// Rounds the decimal digits that the number prints as, so 1.005 goes to 1.01 although its double is lower.
double round_real(double number, std::int64_t places) {
  std::array<char, 48> text;
  char* end = std::to_chars(text.begin(), text.end(), std::abs(number), std::chars_format::scientific).ptr;
  std::int64_t digits = 0;
  std::int64_t decimals = -1;
  const char* next = text.data();
  for (; *next != 'e'; ++next) {
    if (*next == '.') continue;
    digits = digits * 10 + (*next - '0');
    ++decimals;
  }
  int exponent = 0;
  std::from_chars(next + (next[1] == '+' ? 2 : 1), end, exponent);
  const std::int64_t dropped = decimals - exponent - places;
  if (dropped <= 0) return number;

  end = std::to_chars(text.begin(), text.begin() + 20, drop_digits(digits, dropped)).ptr;
  *end++ = 'e';
  end = std::to_chars(end, text.end(), -places).ptr;
  double rounded = HUGE_VAL;
  std::from_chars(text.data(), end, rounded);
  return std::copysign(rounded, number) + 0.0;
}

value round_number(const invocation& call) {
  constexpr std::int64_t beyond_any_double = 400;
  const value number = call.number(0);
  const std::int64_t asked = call.has(1) ? call.integer(1) : 0;
  if (number.is_decimal()) return round_decimal(number, asked, rounding::nearest, call.memory);
  const auto places = std::clamp(asked, -beyond_any_double, beyond_any_double);
  if (number.type() == value::kind::real) {
    const double real = finite(call, number.as_real()).as_real();
    return finite(call, places == 0 ? std::round(real) + 0.0 : round_real(real, places));
  }
  if (places >= 0) return number;
  value rounded = value::integer(drop_digits(number.as_integer(), -places));
  for (auto zeros = places; zeros < 0; ++zeros)
    rounded = operators::multiply(rounded, value::integer(10), nullptr);
  return rounded;
}

constexpr function math_table[] = {
    {"abs", 1, 1, yields::number, absolute},
    {"sign", 1, 1, yields::integer, sign},
    {"mod", 2, 2, yields::arithmetic, modulo},
    {"round", 1, 2, yields::number, round_number},
    {"floor", 1, 1, yields::number, to_whole<std::floor, rounding::down>},
    {"ceil", 1, 1, yields::number, to_whole<std::ceil, rounding::up>},
    {"ceiling", 1, 1, yields::number, to_whole<std::ceil, rounding::up>},
    {"trunc", 1, 1, yields::number, to_whole<std::trunc, rounding::toward_zero>},
    {"sqrt", 1, 1, yields::real, of_real<std::sqrt>},
    {"power", 2, 2, yields::real, of_reals<std::pow>},
    {"pow", 2, 2, yields::real, of_reals<std::pow>},
    {"exp", 1, 1, yields::real, of_real<std::exp>},
    {"ln", 1, 1, yields::real, of_real<std::log>},
    {"log10", 1, 1, yields::real, of_real<std::log10>},
    {"log2", 1, 1, yields::real, of_real<std::log2>},
    {"pi", 0, 0, yields::real, pi},
    {"radians", 1, 1, yields::real, of_real<to_radians>},
    {"degrees", 1, 1, yields::real, of_real<to_degrees>},
    {"sin", 1, 1, yields::real, of_real<std::sin>},
    {"cos", 1, 1, yields::real, of_real<std::cos>},
    {"tan", 1, 1, yields::real, of_real<std::tan>},
    {"asin", 1, 1, yields::real, of_real<std::asin>},
    {"acos", 1, 1, yields::real, of_real<std::acos>},
    {"atan", 1, 1, yields::real, of_real<std::atan>},
    {"atan2", 2, 2, yields::real, of_reals<std::atan2>},
};

}  // namespace

std::span<const function> math_functions() {
  return math_table;
}

}  // namespace meander
