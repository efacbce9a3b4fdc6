#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <meander/detail/columns.hpp>

#include "actors/connectors/formats/input_layout.hpp"
#include "actors/engine/operators/column_times.hpp"

namespace meander {

/// Makes columns out of CSV records that have been cut into cells. Records wait until there is a block of
/// them, which is then parsed a column at a time, and gets its places, times and rejections in `out`.
///
/// The waiting records' text must be valid UTF-8, lie in one buffer in their order, and last until parse().
class csv_columns {
 public:
  /// The layout's `unseen` columns get their types as values turn up. `time` may be null.
  csv_columns(input_layout& layout, const input_hints& hints, time_reader* time, std::size_t expected_rows,
              source_output& out)
      : layout_(layout), hints_(hints), time_(time), expected_rows_(expected_rows), out_(out) {}

  /// The cells are parts of `text`. Throws `record_error` if they do not fit the header.
  void add(std::uint64_t place, std::string_view text, std::span<const csv_cell> cells);
  /// The same in two steps, which spares a copy: room for the header's number of cells, and their record.
  std::span<csv_cell> next_cells() {
    const std::size_t width = layout_.columns.size();
    if (cells_.size() < (waiting() + 1) * width) cells_.resize(2 * (waiting() + 1) * width);
    return {cells_.data() + waiting() * width, width};
  }
  void add_next(std::uint64_t place, std::string_view text) {
    records_.push_back({place, text});
    // A skimmer must find the earlier times read, and the first fraction of any column settles the mark.
    if (waiting() * layout_.columns.size() >= block_cells || hints_.skims || layout_.numbers.undecided)
      parse();
  }

  std::size_t waiting() const { return records_.size(); }
  void parse();
  /// Null if no record was accepted.
  records_ptr finish();

 private:
  /// So few that a block stays in the first-level cache.
  static constexpr std::size_t block_cells = 512;

  struct waiting_record {
    std::uint64_t place;
    std::string_view text;
  };

  void choose_columns();
  void parse_column(std::size_t column, detail::column_builder& values);
  /// `kept` is the cell's text in `memory_`.
  value read_cell(const csv_cell& cell, std::string_view kept, std::size_t column);
  void accept_records();

  input_layout& layout_;
  const input_hints& hints_;
  time_reader* time_;
  std::size_t expected_rows_;
  source_output& out_;

  std::vector<waiting_record> records_;
  std::vector<csv_cell> cells_;
  /// The copy of the waiting records' text.
  const char* kept_ = nullptr;
  /// For each waiting record, why its first bad cell is bad. Empty while none has one.
  std::vector<std::optional<std::string>> errors_;

  shape_ptr fields_;
  /// For each field.
  std::vector<std::size_t> columns_;
  std::vector<detail::column_builder> values_;
  std::optional<column_times> times_;
  std::shared_ptr<arena> memory_;
  /// Rejected records have values too, which finish() leaves out.
  std::uint32_t parsed_rows_ = 0;
  std::vector<std::uint32_t> rejected_rows_;
};

}  // namespace meander
