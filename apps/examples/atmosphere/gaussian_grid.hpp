#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace meander::atmosphere {

/// How many numbers a triangular truncation has: a real and an imaginary part for each 0 <= m <= n <= T.
constexpr std::size_t coefficient_count(std::size_t truncation) {
  return (truncation + 1) * (truncation + 2);
}

/// The inverse of coefficient_count(), if there is one.
std::optional<std::size_t> truncation_of(std::size_t coefficients);

/// Rows run from north to south at the roots of a Legendre polynomial, and twice as many columns east from
/// longitude 0.
class gaussian_grid {
 public:
  /// `rows` is even and positive.
  explicit gaussian_grid(std::size_t rows);

  /// The rows of the smallest grid on which the product of two such fields has no aliasing.
  static std::size_t rows_for_truncation(std::size_t truncation);
  /// The rows of the grid that has this many points, if there is one.
  static std::optional<std::size_t> rows_for_points(std::size_t points);

  std::size_t rows() const { return latitudes_.size(); }
  std::size_t columns() const { return columns_; }

  /// The sine of each northern row's latitude. The southern rows mirror them.
  const std::vector<long double>& sines() const { return sines_; }
  /// In degrees.
  double latitude(std::size_t row) const { return latitudes_[row]; }
  double longitude(std::size_t column) const {
    return 360.0 * static_cast<double>(column) / static_cast<double>(columns_);
  }

  /// The row or column at these degrees, if there is one.
  std::optional<std::size_t> row_at(double latitude) const;
  std::optional<std::size_t> column_at(double longitude) const;

 private:
  std::size_t columns_;
  std::vector<long double> sines_;
  std::vector<double> latitudes_;
};

}  // namespace meander::atmosphere
