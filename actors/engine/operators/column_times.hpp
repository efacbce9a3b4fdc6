#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include <meander/finite.hpp>
#include <meander/time.hpp>

namespace meander {

/// With one store, since a load of a value that was just stored in halves has to wait.
inline void store_whole(value& cell, value content) {
  using both [[gnu::vector_size(sizeof(value))]] = std::uint64_t;
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(content);
  const both whole{halves[0], halves[1]};
  std::memcpy(static_cast<void*>(&cell), &whole, sizeof whole);
}

/// Shows a `time_reader` the rows of columns, with only the cells that it may look at.
class column_times {
 public:
  column_times(time_reader& reader, const shape_ptr& fields)
      : reader_(reader), cells_(row_.add_row(row_.add_shape(fields))) {
    const shape wanted{reader.field()};
    for (std::size_t field = 0; field < fields->size(); ++field) {
      if (is_wanted((*fields)[field], wanted)) fields_.push_back(field);
    }
  }
  column_times(const column_times&) = delete;
  column_times& operator=(const column_times&) = delete;

  /// `cell_of(field)` gives the row's values. Throws `record_error`.
  timestamp read(const auto& cell_of) {
    for (const std::size_t field : fields_) store_whole(cells_[field], cell_of(field));
    return reader_.read(row_, 0);
  }

 private:
  time_reader& reader_;
  table row_;
  std::span<value> cells_;
  std::vector<std::size_t> fields_;
};

}  // namespace meander
