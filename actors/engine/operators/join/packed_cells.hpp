#pragma once

// A row's values as one string, with their count: a row of a lookup's table, or one that an earlier version's
// join saved.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <meander/detail/value_encoding.hpp>

namespace meander::joining {

inline std::string pack_cells(std::span<const value> cells) {
  std::string packed;
  detail::append_written(packed, [cells](auto out) {
    detail::put_count(out, cells.size());
    for (const value cell : cells) detail::put_value<detail::plain_values>(out, cell);
    return out;
  });
  return packed;
}

/// All that the values point to belongs to `memory`.
inline void unpack_cells(std::string_view packed, std::vector<value>& cells, arena& memory) {
  detail::value_reader<detail::plain_values> in(packed, memory);
  cells.resize(in.count());
  for (value& cell : cells) cell = in.next();
}

}  // namespace meander::joining
