#pragma once

// A row's values as one string, which is how rows are kept as state: a row that waits for its partner must
// not keep its whole batch alive.

#include <span>
#include <string>
#include <string_view>

#include <meander/value.hpp>

namespace meander::joining {

std::string pack_cells(std::span<const value> cells);
/// The values, and all that they point to, belong to `memory`.
std::span<const value> unpack_cells(std::string_view packed, arena& memory);

}  // namespace meander::joining
