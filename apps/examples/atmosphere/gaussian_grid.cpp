#include "gaussian_grid.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

namespace meander::atmosphere {
namespace {

/// Far less than the spacing of any grid, and enough for degrees that were rounded to four decimals.
constexpr double same_place_degrees = 1e-4;

/// The root of the Legendre polynomial that has `index` larger ones, by Newton's method.
long double legendre_root(std::size_t degree, std::size_t index) {
  const auto n = static_cast<long double>(degree);
  long double x = std::cos(std::numbers::pi_v<long double> * (index + 0.75L) / (n + 0.5L));
  // The guess is good to two digits at least, and each pass doubles that.
  for (int pass = 0; pass < 5; ++pass) {
    long double below = 1;
    long double at = x;
    for (std::size_t k = 2; k <= degree; ++k) {
      const long double next = ((2 * k - 1) * x * at - (k - 1) * below) / k;
      below = at;
      at = next;
    }
    x -= at * (1 - x * x) / (n * (below - x * at));
  }
  return x;
}

}  // namespace

std::optional<std::size_t> truncation_of(std::size_t coefficients) {
  const auto root = static_cast<std::size_t>(std::sqrt(static_cast<double>(coefficients)));
  if (root == 0 || coefficient_count(root - 1) != coefficients) return std::nullopt;
  return root - 1;
}

gaussian_grid::gaussian_grid(std::size_t rows) : columns_(2 * rows), latitudes_(rows) {
  for (std::size_t row = 0; row < rows / 2; ++row) {
    sines_.push_back(legendre_root(rows, row));
    latitudes_[row] = static_cast<double>(std::asin(sines_.back()) * 180 / std::numbers::pi_v<long double>);
    latitudes_[rows - 1 - row] = -latitudes_[row];
  }
}

std::size_t gaussian_grid::rows_for_truncation(std::size_t truncation) {
  const std::size_t least = (3 * truncation + 2) / 2;
  return least + least % 2;
}

std::optional<std::size_t> gaussian_grid::rows_for_points(std::size_t points) {
  const auto rows = static_cast<std::size_t>(std::sqrt(static_cast<double>(points) / 2));
  if (rows == 0 || rows % 2 != 0 || 2 * rows * rows != points) return std::nullopt;
  return rows;
}

std::optional<std::size_t> gaussian_grid::row_at(double latitude) const {
  const auto found = std::ranges::lower_bound(latitudes_, latitude + same_place_degrees, std::greater());
  if (found == latitudes_.end() || *found < latitude - same_place_degrees) return std::nullopt;
  return found - latitudes_.begin();
}

std::optional<std::size_t> gaussian_grid::column_at(double longitude) const {
  const double nearest = std::round(longitude / 360 * static_cast<double>(columns_));
  if (nearest < 0 || nearest >= static_cast<double>(columns_)) return std::nullopt;
  const auto column = static_cast<std::size_t>(nearest);
  if (std::abs(this->longitude(column) - longitude) > same_place_degrees) return std::nullopt;
  return column;
}

}  // namespace meander::atmosphere
