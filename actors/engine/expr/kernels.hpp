#pragma once

// The operators over vectors. Each has a loop over bare numbers, and one over values for everything else.
// They throw `record_error` if any row has no result, or needs memory for it, without saying which.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <meander/value.hpp>

#include "actors/engine/expr/syntax.hpp"

namespace meander::kernels {

/// So few that an expression's vectors stay in the first-level cache.
inline constexpr std::size_t vector_rows = 512;

/// Room for one vector, in each of its forms.
struct buffer {
  alignas(64) std::array<std::int64_t, vector_rows> integers;
  alignas(64) std::array<double, vector_rows> reals;
  std::vector<value> values;
};

/// A view of one operand's values for some rows. Only a variant has nulls.
struct vector {
  /// Booleans are the integers 0 and 1.
  enum class kind : std::uint8_t { integer, boolean, real, variant };

  kind type = kind::variant;
  const void* data = nullptr;
  std::size_t size = 0;
  /// Where it is put if it is needed in another form.
  buffer* home = nullptr;
  /// No integer lies outside these. They mostly prove that a loop need not check for overflow.
  std::int64_t least = 0;
  std::int64_t most = 1;

  const std::int64_t* integers() const { return static_cast<const std::int64_t*>(data); }
  /// Requires integers or reals.
  const double* reals() const;
  const value* values() const;
};

vector of_integers(std::span<const std::int64_t> integers, buffer& home);
vector of_values(std::size_t size, buffer& out, const auto& value_at) {
  out.values.resize(size);
  for (std::size_t row = 0; row < size; ++row) out.values[row] = value_at(row);
  return {vector::kind::variant, out.values.data(), size, &out};
}
vector constant(value each, std::size_t size, buffer& out);

// `out` may be an operand's home.

/// For the comparisons, the arithmetic, AND and OR.
vector binary(syntax::form operation, const vector& left, const vector& right, buffer& out);
/// `operation` is `divide` or `remainder`, and `left` holds integers.
vector divide_by_positive(syntax::form operation, const vector& left, std::int64_t divisor, buffer& out);
/// For `negation`, `minus`, `is_null`, `is_true` and `is_false`. The last three give booleans.
vector unary(syntax::form operation, const vector& operand, buffer& out);
/// `where` holds booleans.
vector choose(const vector& where, const vector& then, const vector& otherwise, buffer& out);

}  // namespace meander::kernels
