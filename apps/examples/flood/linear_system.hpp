#pragma once

// What both solvers share: the rows as they see them, and when a result is refused.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

namespace meander::flood {

/// Rows `first` and on of a system of `size`, in which row i is
/// lower[i] x[i - 1] + diagonal[i] x[i] + upper[i] x[i + 1] = rhs[i]. The arrays are equally long.
struct system_rows {
  std::span<const double> lower;
  std::span<const double> diagonal;
  std::span<const double> upper;
  std::span<const double> rhs;
  std::size_t first = 0;
  std::size_t size = diagonal.size();

  std::size_t count() const { return diagonal.size(); }
  system_rows slice(std::size_t from, std::size_t rows) const {
    return {lower.subspan(from, rows),
            diagonal.subspan(from, rows),
            upper.subspan(from, rows),
            rhs.subspan(from, rows),
            first + from,
            size};
  }
};

/// A right-hand side or a solution, beside that of the probe.
///
/// Rounding hides most singular systems from a test for zero pivots. So each solver also solves for the
/// probe, a fixed right-hand side of irregular numbers below 1. With rows scaled to 1, the probe's solution
/// is a lower bound on the condition number, whatever the method.
struct with_probe {
  double value = 0;
  double probe = 0;

  with_probe operator-(with_probe other) const { return {value - other.value, probe - other.probe}; }
  with_probe operator*(double factor) const { return {value * factor, probe * factor}; }
};

/// Beyond this, rounding may leave no correct digit in the solution.
inline constexpr double highest_condition = 0x1p45;

// These throw `record_error`.
[[noreturn]] void refuse_singular();
[[noreturn]] void refuse_solution(with_probe unknown);
/// Names the first number of the row that is not finite.
[[noreturn]] void refuse_row(const system_rows& rows, std::size_t row);

inline double accepted(with_probe unknown) {
  // Written so that NaN fails.
  if (!(std::abs(unknown.probe) < highest_condition && std::isfinite(unknown.value)))
    refuse_solution(unknown);
  return unknown.value;
}

/// A row times the power of two that brings its largest coefficient to [1, 2). That rounds nothing, and makes
/// pivots comparable.
struct scaled_row {
  double lower;
  double diagonal;
  double upper;
  with_probe rhs;
};

/// Inlined by force: a call for each row doubles a solver's time.
[[gnu::always_inline]] inline scaled_row scale_row(const system_rows& rows, std::size_t row) {
  const std::uint64_t index = rows.first + row;
  const double lower = index == 0 ? 0 : rows.lower[row];
  const double upper = index + 1 == rows.size ? 0 : rows.upper[row];

  constexpr std::uint64_t not_finite = 0x7ff;
  const auto exponent_of = [](double number) {
    return std::bit_cast<std::uint64_t>(number) >> 52 & not_finite;
  };
  const auto exponent =
      std::max(exponent_of(rows.diagonal[row]), std::max(exponent_of(lower), exponent_of(upper)));
  if (exponent == not_finite || exponent_of(rows.rhs[row]) == not_finite) refuse_row(rows, row);
  const auto scale = std::bit_cast<double>(std::max<std::uint64_t>(not_finite - 1 - exponent, 1) << 52);

  // In [-0.5, 1): the mean finds smooth null vectors, and the scatter all others.
  std::uint64_t mixed = (index + 1) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9;
  const double probe = static_cast<std::int32_t>(mixed >> 32) * 0x1.8p-32 + 0.25;
  return {lower * scale, rows.diagonal[row] * scale, upper * scale, {rows.rhs[row] * scale, probe}};
}

}  // namespace meander::flood
