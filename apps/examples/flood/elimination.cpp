#include "elimination.hpp"

namespace meander::flood {

void elimination::solve(const system_rows& system, std::span<double> x) {
  const std::size_t size = system.count();
  if (size == 0) return;
  if (pivots_.size() < size) pivots_.resize(size);
  pivot_row* const pivots = pivots_.data();

  // The row that has not been a pivot yet. It has only the unknowns i and i + 1 left.
  scaled_row carried = scale_row(system, 0);
  for (std::size_t i = 0; i + 1 < size; ++i) {
    const scaled_row below = scale_row(system, i + 1);
    with_probe rhs;
    if (std::abs(carried.diagonal) >= std::abs(below.lower)) {
      // Each row waits for this quotient alone, so it does not go through the reciprocal.
      const double next = carried.upper / carried.diagonal;
      rhs = carried.rhs * (1 / carried.diagonal);
      pivots[i] = {next, 0, rhs.probe};
      carried = {0, below.diagonal - below.lower * next, below.upper, below.rhs - rhs * below.lower};
    } else {
      const double reciprocal = 1 / below.lower;
      const double next = below.diagonal * reciprocal;
      const double after_next = below.upper * reciprocal;
      rhs = below.rhs * reciprocal;
      pivots[i] = {next, after_next, rhs.probe};
      carried = {0, carried.upper - carried.diagonal * next, -carried.diagonal * after_next,
                 carried.rhs - rhs * carried.diagonal};
    }
    x[i] = rhs.value;
  }

  // A zero pivot has left infinities or NaN in the probe, which accepted() refuses.
  with_probe after_next;
  with_probe next{carried.rhs.value / carried.diagonal, carried.rhs.probe / carried.diagonal};
  x[size - 1] = accepted(next);
  for (std::size_t i = size - 1; i-- > 0;) {
    const pivot_row& row = pivots[i];
    const with_probe unknown = with_probe{x[i], row.probe} - after_next * row.after_next - next * row.next;
    x[i] = accepted(unknown);
    after_next = next;
    next = unknown;
  }
}

}  // namespace meander::flood
