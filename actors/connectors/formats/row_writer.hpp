#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <meander/step.hpp>
#include <meander/table.hpp>

#include "actors/connectors/formats/file_format.hpp"

namespace meander {

namespace detail {
class column;
class column_batch;
}  // namespace detail

/// What the text written so far binds the rest to.
struct writing_state {
  /// The CSV header, or the bracket that opens a JSON array, has been written.
  bool begun = false;
  std::vector<std::string> columns;
  char delimiter = ',';
  char decimal_mark = '.';
  std::string line_end = "\n";
  csv_quoting quoting;

  void serialize(auto& archive) {
    archive(begun, columns, delimiter, decimal_mark, line_end);
    if (archive.version >= 2) archive(quoting);
  }
};

/// Turns the rows of one batch into text. The text does not depend on how rows are divided among batches.
class row_writer {
 public:
  /// Version 0.1.0 wrote a record of nulls as a blank row, and a job that it began must repeat that.
  row_writer(file_format format, bool escape_formulas, writing_state& state, bool marks_null_rows = true);

  // `rows` must be what detail::columns_or_table() returns.
  void append_rows(const records& rows, std::string& out, std::vector<step_output::rejection>& rejected);
  /// Appends nothing if the row is rejected.
  void append_row(const records& rows, std::size_t row, std::string& out,
                  std::vector<step_output::rejection>& rejected);
  /// Appends what follows the last row.
  void append_end(std::string& out);
  /// The size of that, once there has been a row.
  std::size_t end_size() const;

 private:
  /// How rows of one shape go under the header.
  struct csv_plan {
    std::vector<std::optional<std::size_t>> cell_of_column;
    std::string objection;
  };

  /// A cell as it is written, but for the quotes of a JSON string that needs no escapes.
  struct spelled_cell {
    const char* text = nullptr;
    std::size_t size = 0;
    bool lacks_quotes = false;
  };
  struct row_view {
    std::size_t shape_index;
    const shape& fields;
    std::span<const value> cells;
  };

  // These return why the row is rejected, or nothing.
  std::string_view append_fields(const row_view& row, std::string& out);
  std::string_view append_csv(const row_view& row, std::string& out);

  /// For the rows after one that was written, which has settled the header and the plan.
  void append_by_column(const detail::column_batch& rows, std::size_t first, std::string& out);
  void spell(const detail::column& values, std::size_t first, std::span<spelled_cell> cells,
             std::string& memory) const;
  void append_object(const row_view& row, std::string& out);
  bool is_plain_text(std::string_view text) const;
  /// Stands in a CSV row that would be blank.
  std::string null_mark() const;
  csv_plan plan_for(const shape& fields) const;
  bool fits_without_quotes(value content) const;
  void append_header(std::string& out);
  void append_cell(std::string& out, value content) const;
  void append_text_cell(std::string& out, std::string_view text) const;

  file_format format_;
  bool escape_formulas_;
  bool marks_null_rows_;
  writing_state& state_;
  /// The bytes that need quotes in CSV, or else escapes in JSON.
  std::array<bool, 256> is_special_{};
  std::vector<value> gathered_;
  // By shape.
  std::vector<std::optional<csv_plan>> plans_;
  std::vector<std::vector<std::string>> keys_;  ///< What precedes each value of a JSON object.
};

}  // namespace meander
