// Decimals to and from text and doubles.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <stdexcept>

#include <meander/decimal.hpp>
#include <meander/detail/value_encoding.hpp>
#include <meander/json.hpp>

#include "actors/engine/vector/numeral.hpp"

namespace meander {
namespace {

/// Those that a double holds exactly.
constexpr auto double_powers = [] {
  std::array<double, 23> powers{};
  for (std::size_t each = 0; each < powers.size(); ++each)
    powers[each] = static_cast<double>(exact_powers_of_ten[each]);
  return powers;
}();

constexpr std::size_t short_digits = 31;

/// The text of a number, taken apart.
struct spelling {
  bool negative = false;
  /// Without leading zeros.
  std::string_view whole;
  std::string_view fraction;
  std::int64_t exponent = 0;
  bool is_integer = true;

  static std::optional<spelling> of(std::string_view text) {
    const auto take = [&](char wanted) {
      const bool found = text.starts_with(wanted);
      text.remove_prefix(found ? 1 : 0);
      return found;
    };
    const auto take_sign = [&] { return !take('+') && take('-'); };
    const auto take_digits = [&] {
      const std::string_view digits(text.begin(),
                                    std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; }));
      text.remove_prefix(digits.size());
      return digits;
    };
    spelling read{.negative = take_sign(), .whole = take_digits()};
    read.is_integer = text.empty();
    if (take('.')) read.fraction = take_digits();
    if (read.whole.empty() && read.fraction.empty()) return std::nullopt;
    while (read.whole.starts_with('0')) read.whole.remove_prefix(1);
    if (take('e') || take('E')) {
      const bool negative = take_sign();
      const std::string_view digits = take_digits();
      std::int32_t size = 0;
      if (std::from_chars(digits.begin(), digits.end(), size).ec != std::errc{}) return std::nullopt;
      read.exponent = negative ? -size : size;
      // So that the exponent fits however the number is spelled again.
      if (size > 1'000'000 && std::abs(read.digits().point()) > 1'000'000'000) return std::nullopt;
    }
    return text.empty() ? std::optional(read) : std::nullopt;
  }

  numeral digits() const {
    numeral made{.digits = std::string(whole).append(fraction), .exponent = exponent - std::ssize(fraction)};
    made.digits.erase(0, made.digits.find_first_not_of('0'));
    made.negative = negative && !made.digits.empty();
    return made;
  }

  /// Null if it has too many digits.
  value as_short_decimal() const {
    const std::int64_t scale = std::ssize(fraction) - exponent;
    const auto zeros = static_cast<std::size_t>(std::max<std::int64_t>(-scale, 0));
    if (whole.size() + fraction.size() + zeros > short_digits || scale > UINT8_MAX) return {};
    __int128_t coefficient = 0;
    for (const std::string_view part : {whole, fraction}) {
      for (const char digit : part) coefficient = coefficient * 10 + (digit - '0');
    }
    coefficient *= exact_powers_of_ten[zeros];
    return value::decimal(negative ? -coefficient : coefficient,
                          static_cast<std::uint8_t>(std::max<std::int64_t>(scale, 0)));
  }

  std::string as_json() const {
    std::string json = negative ? "-" : "";
    json += whole.empty() ? "0" : whole;
    if (!fraction.empty()) json.append(".").append(fraction);
    if (exponent != 0) json += 'e' + std::to_string(exponent);
    return json;
  }
};

/// The digits from the first to the last that is not 0. Nothing if there are more than any double needs.
std::optional<std::uint64_t> significand(std::string_view number) {
  std::uint64_t digits = 0;
  std::size_t count = 0;
  std::size_t zeros = 0;
  for (const char c : number) {
    if (c > '9') break;
    if (c == '0') zeros += count > 0 ? 1 : 0;
    if (c <= '0') continue;
    if (count += zeros + 1; count > 17) return std::nullopt;
    digits =
        digits * static_cast<std::uint64_t>(exact_powers_of_ten[zeros + 1]) + static_cast<unsigned>(c - '0');
    zeros = 0;
  }
  return digits;
}

/// A quick proof, for a number such as 0.30000000000000004, that its double prints as it: no other number of
/// as many places is nearer to the double, and none of fewer is within half a step of it. False if in doubt.
bool is_surely_shortest(double nearest, std::string_view number) {
  std::uint64_t units = 0;
  std::size_t places = 0;
  for (std::size_t at = number.starts_with('-') ? 1 : 0; at < number.size(); ++at) {
    if (const auto digit = static_cast<unsigned>(number[at] - '0'); digit <= 9) {
      units = units * 10 + digit;
    } else if (number[at] == '.') {
      places = number.size() - at - 1;
    } else {
      return false;
    }
  }
  // The double is `mantissa` / 2^(`shift` + `places`). Distances count 2^-`shift` of the last digit's unit.
  const auto bits = std::bit_cast<std::uint64_t>(std::abs(nearest));
  const std::uint64_t mantissa = (bits & ((std::uint64_t{1} << 52) - 1)) | std::uint64_t{1} << 52;
  const int shift = 1075 - static_cast<int>(bits >> 52) - static_cast<int>(places);
  if (places >= double_powers.size() || shift < 0 || shift > 60 ||
      std::abs(nearest) * double_powers[places] > 1e18)
    return false;
  const auto step = static_cast<std::uint64_t>(exact_powers_of_ten[places] >> places);
  const __int128_t unit = std::uint64_t{1} << shift;
  const __int128_t off = __int128_t{mantissa} * step - units * unit;
  const __int128_t above_shorter = units % 10 * unit + off;
  return 2 * off < unit && -2 * off < unit && 2 * above_shorter > step &&
         2 * (10 * unit - above_shorter) > step;
}

/// The greatest power of ten that keeps this magnitude below 2^51. Up to there, units of its inverse are
/// distinct doubles, and multiplying finds them again. It always allows for 15 digits, or 22 places.
double finest_unit(double magnitude) {
  const int bits = static_cast<int>(std::bit_cast<std::uint64_t>(magnitude) >> 52) - 1022;
  constexpr int log10_of_2_in_4096ths = 1233;
  return double_powers[static_cast<std::size_t>(
      std::clamp((51 - bits) * log10_of_2_in_4096ths >> 12, 0, 22))];
}

/// The nearest count of units. Adding the constant pushes the fraction out, where std::rint() may be a call.
double in_units(double number, double per_one) {
  return number * per_one + 0x1.8p52 - 0x1.8p52;
}

/// The fewest places with which the number prints, if it has about 15 digits at most.
std::optional<std::uint8_t> places_of(double number) {
  const double finest = finest_unit(std::abs(number));
  if (std::abs(number) >= 0x1p51 || in_units(number, finest) / finest != number) return std::nullopt;
  std::uint8_t places = 0;
  while (in_units(number, double_powers[places]) / double_powers[places] != number) ++places;
  return places;
}

std::string printed(value number) {
  std::string text;
  append_json(text, number);
  return text;
}

}  // namespace

numeral numeral::of(value number) {
  if (number.is_view()) return spelling::of(number.as_text()).value().digits();
  const value exact = short_decimal(number);
  if (exact.is_null()) return spelling::of(printed(number)).value().digits();
  const __int128_t coefficient = exact.coefficient();
  return {coefficient < 0,
          coefficient == 0 ? "" : fmt::to_string(coefficient < 0 ? -coefficient : coefficient),
          -exact.scale()};
}

value numeral::to_value(arena* memory) const {
  const spelling spelled{negative, digits, {}, exponent};
  if (const value made = spelled.as_short_decimal(); !made.is_null()) return made;
  if (memory == nullptr) throw record_error("the decimal is too long to do without memory");
  // A short key such as 1e-999999999 must not be written out.
  if (exponent >= 0 || point() < -most_decimal_places)
    return value::long_decimal(memory->copy(spelled.as_json()));
  const auto places = static_cast<std::size_t>(-exponent);
  const std::string padded = std::string(places - std::min(places, digits.size()), '0') + digits;
  const std::string_view all = padded;
  const spelling plain{negative, all.substr(0, all.size() - places), all.substr(all.size() - places)};
  return value::long_decimal(memory->copy(plain.as_json()));
}

value short_decimal(value number) {
  if (number.type() == value::kind::integer) return value::decimal(number.as_integer(), 0);
  if (number.is_decimal()) return number.is_view() ? value{} : number;
  const double real = number.as_real();
  if (const auto places = places_of(real)) {
    const auto units = static_cast<std::int64_t>(in_units(real, double_powers[*places]));
    // A whole float prints with one place.
    return *places == 0 ? value::decimal(__int128_t{units} * 10, 1) : value::decimal(units, *places);
  }
  if (std::abs(real) >= 0x1p53 && std::abs(real) <= 0x1p63)
    return value::decimal(static_cast<__int128_t>(real), 0);
  return std::isfinite(real) ? spelling::of(printed(number)).value().as_short_decimal() : value{};
}

double value::nearest_double(value decimal) noexcept {
  if (!decimal.is_decimal()) return decimal.real_;
  if (!decimal.is_view() && decimal.scale() < double_powers.size()) {
    constexpr __int128_t most_exact = __int128_t{1} << 53;
    if (const __int128_t units = decimal.coefficient(); units >= -most_exact && units <= most_exact)
      return static_cast<double>(static_cast<std::int64_t>(units)) / double_powers[decimal.scale()];
  }
  const std::string text = printed(decimal);
  double nearest = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), nearest).ec == std::errc{}) return nearest;
  return std::copysign(numeral::of(decimal).point() > 0 ? HUGE_VAL : 0.0, text.starts_with('-') ? -1.0 : 1.0);
}

std::optional<value> parse_decimal(std::string_view text, arena& memory) {
  const auto spelled = spelling::of(text);
  if (!spelled) return std::nullopt;
  const value made = spelled->as_short_decimal();
  return made.is_null() ? value::long_decimal(memory.copy(spelled->as_json())) : made;
}

std::optional<value> parse_number(std::string_view text, arena& memory) {
  const auto spelled = spelling::of(text);
  if (!spelled) return std::nullopt;
  if (text.starts_with('+')) text.remove_prefix(1);
  std::int64_t whole = 0;
  double real = 0;
  if (spelled->is_integer) {
    if (std::from_chars(text.begin(), text.end(), whole).ec == std::errc{}) return value::integer(whole);
  } else if (std::from_chars(text.begin(), text.end(), real).ec == std::errc{} && prints_as(real, text)) {
    return value::real(real);
  }
  return parse_decimal(text, memory);
}

bool prints_as(double nearest, std::string_view number) {
  if (is_surely_shortest(nearest, number)) return true;
  const auto written = significand(number);
  if (written == 0) return true;
  if (!written || !std::isfinite(nearest)) return false;
  if (*written < exact_powers_of_ten[15] && std::isnormal(nearest)) return true;
  std::array<char, 32> text;
  const char* end = std::to_chars(text.begin(), text.end(), nearest, std::chars_format::scientific).ptr;
  return written == significand({text.data(), end});
}

void append_decimal(std::string& out, value number) {
  if (number.is_view()) {
    out += number.as_text();
    return;
  }
  const __int128_t coefficient = number.coefficient();
  if (coefficient < 0) out += '-';
  fmt::format_to(std::back_inserter(out), "{:0{}}", coefficient < 0 ? -coefficient : coefficient,
                 number.scale() + 1);
  if (number.scale() > 0) out.insert(out.size() - number.scale(), 1, '.');
}

double add_as_printed(double left, double right) {
  const double unit = finest_unit(std::max(std::abs(left), std::abs(right)));
  const double first = in_units(left, unit);
  const double second = in_units(right, unit);
  return second / unit == right && first / unit == left ? (first + second) / unit : left + right;
}

double divide_as_printed(double dividend, std::int64_t divisor) {
  const double unit = double_powers[places_of(dividend).value_or(0)];
  const double scaled = unit * static_cast<double>(divisor);
  if (unit == 1 || std::abs(scaled) > 0x1p53) return dividend / static_cast<double>(divisor);
  return in_units(dividend, unit) / scaled;
}

value detail::stored_decimal(std::uint8_t scale, std::int64_t low, std::int64_t high) {
  const auto coefficient = static_cast<__int128_t>((static_cast<__uint128_t>(high) << 64) + low);
  if (coefficient <= -value::coefficient_limit || coefficient >= value::coefficient_limit)
    throw std::runtime_error("a decimal is out of range");
  return value::decimal(coefficient, scale);
}

value detail::stored_decimal(std::string_view digits) {
  if (!spelling::of(digits)) throw std::runtime_error("a decimal is malformed");
  return value::long_decimal(digits);
}

}  // namespace meander
