#pragma once

#include <span>
#include <vector>

#include "linear_system.hpp"

namespace meander::flood {

/// Solves a whole system by Gaussian elimination with scaled partial pivoting. It keeps its memory for the
/// next system.
class elimination {
 public:
  /// `x` has an element for each row, and may be the right-hand side itself. Throws `record_error` for a
  /// system that it refuses.
  void solve(const system_rows& system, std::span<double> x);

 private:
  /// x[i] + next x[i + 1] + after_next x[i + 2] = rhs. Until the way back, rhs.value is kept in x[i].
  struct pivot_row {
    double next;
    double after_next;
    double probe;
  };

  std::vector<pivot_row> pivots_;
};

}  // namespace meander::flood
