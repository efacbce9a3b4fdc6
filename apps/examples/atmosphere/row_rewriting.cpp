#include "row_rewriting.hpp"

#include <algorithm>

#include <meander/error.hpp>

namespace meander::atmosphere {

void write_placement(const gaussian_grid& grid, const grid_part& part, std::span<value> cells,
                     arena& memory) {
  const auto latitudes = memory.new_values(part.rows.size());
  std::ranges::transform(part.rows, latitudes.begin(),
                         [&](std::size_t row) { return value::real(grid.latitude(row)); });
  const auto longitudes = memory.new_values(part.columns.size());
  std::ranges::transform(part.columns, longitudes.begin(),
                         [&](std::size_t column) { return value::real(grid.longitude(column)); });
  const auto whole = memory.new_values(2);
  whole[0] = value::integer(static_cast<std::int64_t>(grid.rows()));
  whole[1] = value::integer(static_cast<std::int64_t>(grid.columns()));
  cells[1] = value::array(latitudes);
  cells[2] = value::array(longitudes);
  cells[3] = value::array(whole);
}

shape row_rewriter::rewritten(const shape& fields) const {
  shape made;
  for (const std::string& field : fields) {
    if (field == replaced_) made.insert(made.end(), added_.begin(), added_.end());
    if (keeps(field)) made.push_back(field);
  }
  return made;
}

void row_rewriter::rewrite(const table& rows, const view& wanted, step_output& out,
                           const filler& fill) const {
  const auto made = std::make_shared<table>();
  std::vector<std::uint32_t> shapes;
  for (const shape_ptr& fields : rows.shapes())
    shapes.push_back(made->add_shape(std::make_shared<const shape>(rewritten(*fields))));

  std::vector<value> added(added_.size());
  for (cause row = 0; row < rows.size(); ++row) {
    try {
      if (!wanted.shows(rows, row)) continue;
      fill(rows, row, added, made->memory());
      add_row(rows, row, added, made->add_row(shapes[rows.shape_index(row)]), made->memory());
      out.causes.push_back(row);
    } catch (const record_error& error) {
      out.rejected.push_back({row, error.what()});
    }
  }
  if (made->size() > 0) out.rows = made;
}

bool row_rewriter::keeps(const std::string& field) const {
  return field != replaced_ && !find_field(added_, field);
}

/// Copies what it keeps: borrowing would keep the large arrays of the input alive.
void row_rewriter::add_row(const table& rows, std::size_t row, std::span<const value> added,
                           std::span<value> cells, arena& memory) const {
  const shape& fields = rows.fields(row);
  auto next = cells.begin();
  for (std::size_t column = 0; column < fields.size(); ++column) {
    if (fields[column] == replaced_) next = std::ranges::copy(added, next).out;
    if (keeps(fields[column])) *next++ = memory.copy(rows.cells(row)[column]);
  }
}

}  // namespace meander::atmosphere
