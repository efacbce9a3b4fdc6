#include "actors/engine/operators/join/packed_cells.hpp"

#include <meander/detail/value_encoding.hpp>

namespace meander::joining {

std::string pack_cells(std::span<const value> cells) {
  std::string packed;
  detail::append_written(packed, [cells](auto out) {
    detail::put_count(out, cells.size());
    for (const value cell : cells) detail::put_value<detail::plain_values>(out, cell);
    return out;
  });
  return packed;
}

std::span<const value> unpack_cells(std::string_view packed, arena& memory) {
  detail::value_reader<detail::plain_values> in(packed, memory);
  const auto cells = memory.new_values(in.count());
  for (value& cell : cells) cell = in.next();
  return cells;
}

}  // namespace meander::joining
