#pragma once

// What `spec2grid` and `grid_reduce` share: both put a grid in place of an array, and pass the other fields
// on.

#include <functional>
#include <optional>
#include <span>
#include <string>

#include <meander/step.hpp>
#include <meander/table.hpp>

#include "view.hpp"

namespace meander::atmosphere {

/// The fields of a grid that is given with its place on the globe.
inline const shape placed_grid_fields{"grid", "latitudes", "longitudes", "whole"};
/// Fills in the cells of placed_grid_fields but the first.
void write_placement(const gaussian_grid& grid, const grid_part& part, std::span<value> cells, arena& memory);

/// Replaces one field of each row by several. Fields that had the new names are dropped.
class row_rewriter {
 public:
  /// Fills the new fields' cells from `memory`, or throws `record_error`.
  using filler =
      std::function<void(const table& rows, std::size_t row, std::span<value> cells, arena& memory)>;

  row_rewriter(std::string replaced, shape added)
      : replaced_(std::move(replaced)), added_(std::move(added)) {}

  shape rewritten(const shape& fields) const;
  /// Leaves out the rows that `wanted` does not show.
  void rewrite(const table& rows, const view& wanted, step_output& out, const filler& fill) const;

 private:
  bool keeps(const std::string& field) const;
  void add_row(const table& rows, std::size_t row, std::span<const value> added, std::span<value> cells,
               arena& memory) const;

  std::string replaced_;
  shape added_;
};

}  // namespace meander::atmosphere
