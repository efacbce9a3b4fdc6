#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <meander/blueprint.hpp>
#include <meander/table.hpp>

#include "gaussian_grid.hpp"

namespace meander::atmosphere {

/// Some rows and columns of a grid, in the order in which their points are stored.
struct grid_part {
  std::vector<std::size_t> rows;
  std::vector<std::size_t> columns;
};

/// What a viewer looks at: the option `view`. Every component of the plug-in applies as much of it as it
/// can, and applying it twice is the same as once, so it can be handed upstream as it is.
class view {
 public:
  static option_help help();

  /// Everything, if the option is absent. Throws `job_error`.
  explicit view(const options& option);

  bool shows(std::string_view species, double level) const;
  /// Throws `record_error` if the row lacks a field that the view chooses by.
  bool shows(const table& rows, std::size_t row) const;
  /// Throws `job_error` if the view names a species or level that is not among these.
  void require_among(const std::vector<std::string>& species, std::size_t levels) const;

  /// Whether it has a region or a stride.
  bool cuts_grids() const { return cuts_grids_; }
  /// From north to south, and from the western edge eastward. A region that holds no row or no column gets
  /// the one nearest to its middle.
  grid_part part_of(const gaussian_grid& grid) const;

  /// As it was given.
  const options& option() const { return option_; }
  /// Equal for views that were written alike, and empty for one that shows everything.
  std::string description() const;

 private:
  options option_;
  std::vector<std::string> species_;
  std::vector<double> levels_;
  double north_ = 90;
  double south_ = -90;
  double west_ = 0;
  double width_ = 360;
  std::size_t stride_ = 1;
  bool cuts_grids_ = false;
};

}  // namespace meander::atmosphere
