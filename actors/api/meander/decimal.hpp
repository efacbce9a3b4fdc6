#pragma once

// Exact numbers, with the results of PostgreSQL's `numeric`.
//
// Among decimals, a float stands for the digits that it prints as, so 0.1 is a tenth. From 2^53 to 2^63 it
// stands for the integer that it is, as it does among integers.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <meander/value.hpp>

namespace meander {

/// Reads a number such as -12.50 or 1e-30, with every digit. Nothing if the text is not one.
std::optional<value> parse_decimal(std::string_view text, arena& memory);
/// The same, but gives an integer or a float wherever that loses no digit other than trailing zeros.
std::optional<value> parse_number(std::string_view text, arena& memory);
/// Whether the double that is `nearest` to a number prints as that number.
bool prints_as(double nearest, std::string_view number);
/// Requires a decimal. Appends it as a JSON number.
void append_decimal(std::string& out, value number);

// These take integers, floats and decimals alike.

/// -1, 0 or 1. NaN is above all other numbers.
int compare_as_decimals(value left, value right);
/// Drops the fraction. Nothing if the rest has more than 31 digits, or is not finite.
std::optional<__int128_t> whole_part(value number);

// These throw `record_error` for a number that is not finite. Arithmetic and rounding also do so for one with
// more than 131,072 digits before the point, or 16,383 after it.

value to_decimal(value number, arena& memory);
/// `symbol` is one of + - * / %. Only a quotient is rounded, to at least 16 digits. Without `memory`, a
/// result that would need it throws.
value decimal_arithmetic(value left, char symbol, value right, arena* memory);

/// `nearest` takes halves away from zero.
enum class rounding : std::uint8_t { nearest, toward_zero, down, up };
/// The result has that many places, or none if `places` is negative.
value round_decimal(value number, std::int64_t places, rounding rule, arena& memory);

// Floats of up to 15 digits as the decimals that they stand for, at nearly the speed of floats. The result is
// rounded once, so 0.1 and 0.2 add up to 0.3. Longer ones give the usual result.

double add_as_printed(double left, double right);
double divide_as_printed(double dividend, std::int64_t divisor);

}  // namespace meander
