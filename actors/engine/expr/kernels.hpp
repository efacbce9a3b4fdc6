#pragma once

// SIMD loops over bare numbers and truths. They compute all `size` rows, selected or not, so none may fail.

#include <array>
#include <cstddef>
#include <optional>

#include "actors/engine/expr/syntax.hpp"
#include "actors/engine/expr/vectors.hpp"

namespace meander::kernels {

/// The same values with a cell for each row.
vector spread(vector operand, std::size_t size);
/// The same values, in a buffer that may be written to.
vector writable_truths(const vector& condition, std::size_t size);
/// Takes a variant of nulls, which become 0, and of numbers of that `type`.
vector unboxed(const vector& numbers, vector::kind type, std::size_t size);

// These give nothing unless the operands are bare numbers and every row has a result. They may tighten the
// operands' bounds.

std::optional<vector> arithmetic(syntax::form operation, vector& left, vector& right, std::size_t size);
std::optional<vector> comparison(syntax::form relation, vector& left, vector& right, std::size_t size);
std::optional<vector> minus(vector& operand, std::size_t size);

/// For each truth, what takes its place.
using truth_table = std::array<truth, 3>;

vector translate_rows(const vector& condition, truth_table table, std::size_t size);
vector connect_rows(truth decisive, vector left, vector right, std::size_t size);
vector choose_rows(const vector& selection, vector then, vector otherwise, std::size_t size);

inline vector translate(const vector& condition, truth_table table, std::size_t size) {
  if (!condition.is_constant()) return translate_rows(condition, table, size);
  return {.constant = value_of(table[truth_of(condition.constant)])};
}

/// OR if `yes` is decisive, and AND if `no` is. The result may be one of the conditions.
inline vector connect(truth decisive, vector left, vector right, std::size_t size) {
  if (!left.is_constant() || !right.is_constant())
    return connect_rows(decisive, std::move(left), std::move(right), size);
  const truth first = truth_of(left.constant);
  const truth second = truth_of(right.constant);
  return {.constant = value_of(decisive == yes ? std::max(first, second) : std::min(first, second))};
}

inline vector choose(const vector& selection, vector then, vector otherwise, std::size_t size) {
  if (!selection.is_constant()) return choose_rows(selection, std::move(then), std::move(otherwise), size);
  return std::move(truth_of(selection.constant) == yes ? then : otherwise);
}

}  // namespace meander::kernels
