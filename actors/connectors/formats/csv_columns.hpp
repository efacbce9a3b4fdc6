#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "actors/connectors/formats/column_block.hpp"
#include "actors/connectors/formats/input_layout.hpp"
#include "actors/connectors/formats/short_number.hpp"
#include "actors/connectors/formats/stop_index.hpp"

namespace meander {

/// Cuts CSV records into cells, and parses those of a block a column at a time.
///
/// The waiting records' text must lie in one buffer in their order, and last until parse().
class csv_columns {
 public:
  /// The layout's `unseen` columns get their types as values turn up.
  csv_columns(input_layout& layout, const input_hints& hints, column_block& block);

  /// The cells are parts of `text`. Throws `record_error` if they do not fit the header.
  void add(std::uint64_t place, std::string_view text, std::span<const csv_cell> cells);
  /// The quick way for most CSV: takes some lines that are each a whole, well-formed record, and counts them
  /// in `last_place`. Returns their size.
  std::size_t add_plain(plain_text text, line_quota quota, std::uint64_t& last_place);
  /// Requires that records wait.
  void parse();

 private:
  class line_cutter;

  static cell_span span_of(std::size_t start, std::size_t size, bool quoted, bool has_escapes);
  std::size_t offset_of(const char* text) const;
  /// Room for the cells of that many more records.
  cell_span* next_cells(std::size_t records);
  void parse_if_due();

  void choose_columns();
  void parse_column(std::size_t column, detail::column_builder& values);
  template <class Number>
  void parse_numbers(std::size_t column, detail::column_builder& values);
  void parse_timestamps(std::size_t column, detail::column_builder& values);
  /// The way that takes any cell. Null if it is bad, which fails its record.
  value read_unusual(std::size_t row, std::size_t column);
  value read_cell(const csv_cell& cell, std::size_t column);

  input_layout& layout_;
  const input_hints& hints_;
  column_block& block_;
  /// Those that become fields.
  std::vector<std::size_t> columns_;
  /// Row by row. They count from the start of the first waiting record.
  std::vector<cell_span> cells_;
  /// The copy of the waiting records' text.
  const char* kept_ = nullptr;
  stop_index index_;
};

}  // namespace meander
