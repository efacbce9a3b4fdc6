#pragma once

// What the operators do with values. All give NULL for a NULL operand, and throw `record_error`.

#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <meander/expression.hpp>

#include "actors/engine/expr/syntax.hpp"

namespace meander::operators {

/// The longest text that an expression may build.
inline constexpr std::size_t max_text_bytes = std::size_t{64} << 20;

// Arithmetic needs `memory` only for a long decimal, and without it throws for one.

/// Everything but arithmetic between two integers that has a result.
value general_arithmetic(value left, char symbol, value right, arena* memory);
value minus(value operand, arena* memory);

// These are inline so that a loop over a vector makes no call.

inline bool both_integers(value left, value right) {
  return left.type() == value::kind::integer && right.type() == value::kind::integer;
}

inline bool is_plain_text(value content) {
  return content.type() == value::kind::text && !content.is_timestamp();
}

/// `Operation` is std::plus<>, std::minus<> or std::multiplies<>.
template <class Operation>
inline value inexact(value left, char symbol, value right, arena* memory) {
  // Not as_number(), whose call for decimals would cost each loop its registers.
  const auto as_double = [](value each) {
    if (each.is_float()) return each.as_real();
    return each.type() == value::kind::integer ? static_cast<double>(each.as_integer()) : HUGE_VAL;
  };
  if (!both_integers(left, right)) {
    // Anything else has become infinite, and leaves the result so or NaN.
    const double result = Operation{}(as_double(left), as_double(right));
    if (std::isfinite(result)) return value::real(result);
  }
  return general_arithmetic(left, symbol, right, memory);
}

inline value add(value left, value right, arena* memory) {
  std::int64_t result = 0;
  const bool exact =
      both_integers(left, right) && !__builtin_add_overflow(left.as_integer(), right.as_integer(), &result);
  return exact ? value::integer(result) : inexact<std::plus<>>(left, '+', right, memory);
}

inline value subtract(value left, value right, arena* memory) {
  std::int64_t result = 0;
  const bool exact =
      both_integers(left, right) && !__builtin_sub_overflow(left.as_integer(), right.as_integer(), &result);
  return exact ? value::integer(result) : inexact<std::minus<>>(left, '-', right, memory);
}

inline value multiply(value left, value right, arena* memory) {
  std::int64_t result = 0;
  const bool exact =
      both_integers(left, right) && !__builtin_mul_overflow(left.as_integer(), right.as_integer(), &result);
  return exact ? value::integer(result) : inexact<std::multiplies<>>(left, '*', right, memory);
}

/// Between integers, rounds toward zero.
inline value divide(value left, value right, arena* memory) {
  if (!both_integers(left, right) || right.as_integer() == 0)
    return general_arithmetic(left, '/', right, memory);
  // The processor traps on the lowest integer divided by -1.
  return right.as_integer() == -1 ? minus(left, memory)
                                  : value::integer(left.as_integer() / right.as_integer());
}

/// Has the sign of `left`.
inline value remainder(value left, value right, arena* memory) {
  if (!both_integers(left, right) || right.as_integer() == 0)
    return general_arithmetic(left, '%', right, memory);
  return value::integer(right.as_integer() == -1 ? 0 : left.as_integer() % right.as_integer());
}

/// `Relation` is such as std::less<>.
template <class Relation>
inline value related(value left, value right) {
  if (both_integers(left, right)) return value::boolean(Relation{}(left.as_integer(), right.as_integer()));
  if (left.is_float() && right.is_float() && !std::isunordered(left.as_real(), right.as_real()))
    return value::boolean(Relation{}(left.as_real(), right.as_real()));
  if (is_plain_text(left) && is_plain_text(right))
    return value::boolean(Relation{}(left.as_text(), right.as_text()));
  if (left.is_null() || right.is_null()) return {};
  return value::boolean(Relation{}(compare_values(left, right), 0));
}

[[noreturn]] void refuse_condition(value condition);

/// Nothing for NULL.
inline std::optional<bool> truth(value condition) {
  if (condition.type() == value::kind::boolean) return condition.as_boolean();
  if (!condition.is_null()) refuse_condition(condition);
  return std::nullopt;
}

inline value negate(value condition) {
  return condition.is_null() ? condition : value::boolean(truth(condition) == false);
}

value subscript(value whole, value index);
value concatenate(value left, value right, arena& memory);
/// `escape` is one character, or empty. Takes time in proportion to the product of the lengths at worst.
value like(value text, value pattern, std::string_view escape);

/// Text as it is, and anything else as JSON.
std::string_view to_text(value content, arena& memory);
/// Nothing if the value has no counterpart of that type.
std::optional<value> convert(value content, syntax::cast_type target, arena& memory);

/// Refuses more than `max_text_bytes`.
void check_text_size(std::size_t bytes);

}  // namespace meander::operators
