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

namespace meander::operators {

/// The longest text that an expression may build.
inline constexpr std::size_t max_text_bytes = std::size_t{64} << 20;

/// Everything but arithmetic between two integers that has a result.
value general_arithmetic(value left, char symbol, value right);
value minus(value operand);

// These are inline so that a loop over a block of numbers makes no call.

inline bool both_integers(value left, value right) {
  return left.type() == value::kind::integer && right.type() == value::kind::integer;
}

/// `Operation` is such as std::plus<>.
template <class Operation>
inline value inexact(value left, char symbol, value right) {
  if (left.is_number() && right.is_number() && !both_integers(left, right)) {
    const double result = Operation{}(left.as_number(), right.as_number());
    if (std::isfinite(result)) return value::real(result);
  }
  return general_arithmetic(left, symbol, right);
}

inline value add(value left, value right) {
  std::int64_t result = 0;
  const bool exact =
      both_integers(left, right) && !__builtin_add_overflow(left.as_integer(), right.as_integer(), &result);
  return exact ? value::integer(result) : inexact<std::plus<>>(left, '+', right);
}

inline value subtract(value left, value right) {
  std::int64_t result = 0;
  const bool exact =
      both_integers(left, right) && !__builtin_sub_overflow(left.as_integer(), right.as_integer(), &result);
  return exact ? value::integer(result) : inexact<std::minus<>>(left, '-', right);
}

inline value multiply(value left, value right) {
  std::int64_t result = 0;
  const bool exact =
      both_integers(left, right) && !__builtin_mul_overflow(left.as_integer(), right.as_integer(), &result);
  return exact ? value::integer(result) : inexact<std::multiplies<>>(left, '*', right);
}

/// Between integers, rounds toward zero.
inline value divide(value left, value right) {
  if (!both_integers(left, right) || right.as_integer() == 0) return general_arithmetic(left, '/', right);
  // The processor traps on the lowest integer divided by -1.
  return right.as_integer() == -1 ? minus(left) : value::integer(left.as_integer() / right.as_integer());
}

/// Has the sign of `left`.
inline value remainder(value left, value right) {
  if (!both_integers(left, right) || right.as_integer() == 0) return general_arithmetic(left, '%', right);
  return value::integer(right.as_integer() == -1 ? 0 : left.as_integer() % right.as_integer());
}

/// `Relation` is such as std::less<>.
template <class Relation>
inline value related(value left, value right) {
  if (both_integers(left, right)) return value::boolean(Relation{}(left.as_integer(), right.as_integer()));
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
/// Nothing if the value has no counterpart of that kind.
std::optional<value> convert(value content, value::kind target, arena& memory);

/// Refuses more than `max_text_bytes`.
void check_text_size(std::size_t bytes);

}  // namespace meander::operators
