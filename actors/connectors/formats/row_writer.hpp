#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <meander/step.hpp>
#include <meander/table.hpp>

#include "actors/connectors/formats/file_format.hpp"

namespace meander {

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

/// Turns the rows of one table into text. The text does not depend on how rows are divided among tables.
class row_writer {
 public:
  row_writer(file_format format, bool escape_formulas, writing_state& state);

  void append_rows(const table& rows, std::string& out, std::vector<step_output::rejection>& rejected);
  /// Appends nothing if the row is rejected.
  void append_row(const table& rows, std::size_t row, std::string& out,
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

  void append_object(const table& rows, std::size_t row, std::string& out);
  void append_csv(const table& rows, std::size_t row, std::string& out,
                  std::vector<step_output::rejection>& rejected);
  csv_plan plan_for(const shape& fields) const;
  bool fits_without_quotes(value content) const;
  void append_header(std::string& out);
  void append_cell(std::string& out, value content) const;
  void append_text_cell(std::string& out, std::string_view text) const;

  file_format format_;
  bool escape_formulas_;
  writing_state& state_;
  std::array<bool, 256> needs_quotes_{};
  // By shape.
  std::vector<std::optional<csv_plan>> plans_;
  std::vector<std::vector<std::string>> keys_;  ///< What precedes each value of a JSON object.
};

}  // namespace meander
