#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "gaussian_grid.hpp"

struct fftw_plan_s;

namespace meander::atmosphere {

/// The transform from spherical harmonics of one truncation to a Gaussian grid: a sum of Legendre functions
/// for each order (BLAS), then a Fourier transform along each row (FFTW). It uses no threads and no code
/// that is chosen by the processor's features, so a point has the same bits on every node, and whichever
/// rows are computed with it. An object serves one thread at a time.
class synthesis {
 public:
  using row_taker = std::function<void(std::span<const double> row)>;

  /// Legendre functions that take more than `table_bytes` are computed anew for each field.
  explicit synthesis(std::size_t truncation, std::size_t table_bytes = std::size_t{64} << 20);

  const gaussian_grid& grid() const { return grid_; }

  /// Hands over each of `rows` in turn. There are coefficient_count(truncation) `coefficients`.
  void run(std::span<const double> coefficients, std::span<const std::size_t> rows, const row_taker& take);

 private:
  /// Northern rows, each of which stands for its southern mirror image too.
  struct band {
    std::size_t first = 0;
    std::size_t size = 0;
  };

  std::size_t northern(std::size_t row) const;
  void sum_over_degrees(std::size_t order, const double* coefficients, band rows);
  void sum_over_orders(std::size_t row, band rows);

  std::size_t truncation_;
  gaussian_grid grid_;
  /// For each order, its functions at all northern rows. Empty if they are too many.
  std::vector<std::vector<double>> tables_;
  std::vector<double> passing_table_;
  /// By order; then the part that is even about the equator, and the odd one; then real and imaginary; then
  /// row.
  std::vector<double> sums_;
  // The plan's input and output.
  std::vector<double> waves_;
  std::vector<double> row_;
  std::unique_ptr<fftw_plan_s, void (*)(fftw_plan_s*)> plan_;
};

}  // namespace meander::atmosphere
