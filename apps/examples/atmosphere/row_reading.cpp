#include "row_reading.hpp"

#include <cmath>
#include <string>

#include <meander/error.hpp>
#include <meander/expression.hpp>

namespace meander::atmosphere {

value required_cell(const table& rows, std::size_t row, std::string_view name) {
  const auto column = find_field(rows.fields(row), name);
  if (!column) throw record_error("the field '" + std::string(name) + "' is missing");
  return rows.cells(row)[*column];
}

std::span<const value> required_array(const table& rows, std::size_t row, std::string_view name) {
  const value cell = required_cell(rows, row, name);
  if (cell.type() != value::kind::array)
    throw record_error("'" + std::string(name) + "' must be an array of numbers, not " + mention(cell));
  return cell.as_array();
}

void read_numbers(const table& rows, std::size_t row, std::string_view name, std::vector<double>& out) {
  const auto elements = required_array(rows, row, name);
  out.resize(elements.size());
  for (std::size_t i = 0; i < elements.size(); ++i) {
    if (!elements[i].is_number() || !std::isfinite(elements[i].as_number())) {
      throw record_error("'" + std::string(name) + "[" + std::to_string(i) +
                         "]' must be a finite number, not " + mention(elements[i]));
    }
    out[i] = elements[i].as_number();
  }
}

}  // namespace meander::atmosphere
