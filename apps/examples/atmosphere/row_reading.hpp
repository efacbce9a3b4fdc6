#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <meander/table.hpp>

namespace meander::atmosphere {

// These throw a `record_error` that names the field.
value required_cell(const table& rows, std::size_t row, std::string_view name);
std::span<const value> required_array(const table& rows, std::size_t row, std::string_view name);
/// Replaces the content of `out`.
void read_numbers(const table& rows, std::size_t row, std::string_view name, std::vector<double>& out);

}  // namespace meander::atmosphere
