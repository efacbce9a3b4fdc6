#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <meander/table.hpp>

#include "actors/connectors/formats/input_layout.hpp"

namespace meander {

/// Makes one table out of records' text, which must be valid UTF-8. A call that throws `record_error` may
/// leave a half-filled row, which the caller removes.
class row_builder {
 public:
  /// The layout's `unseen` columns get their types as values turn up.
  row_builder(input_layout& layout, const input_hints& hints) : layout_(layout), hints_(hints) {}

  const std::shared_ptr<table>& rows() const { return rows_; }

  /// The cells are parts of `text`.
  void add_csv(std::string_view text, std::span<const csv_cell> cells);
  void add_json(std::string_view text);
  /// What the value points to must belong to the table's memory.
  void add_parsed(value record);
  void add_line(std::string_view text);

 private:
  /// How objects with a certain list of keys become rows.
  struct object_plan {
    shape keys;
    std::uint32_t shape_index = 0;
    /// Per key. Of keys that are equal, the last counts.
    std::vector<std::size_t> columns;
    std::vector<std::pair<std::size_t, column_type>> declared;
  };

  void choose_columns();
  value read_cell(const csv_cell& cell, std::string_view kept, std::size_t column);
  void add_object(std::span<const member> members);
  const object_plan& plan_for(std::span<const member> members);

  input_layout& layout_;
  const input_hints& hints_;
  std::shared_ptr<table> rows_ = std::make_shared<table>();
  arena& memory_ = rows_->memory();
  std::vector<std::size_t> csv_columns_;
  std::vector<object_plan> recent_plans_;
};

}  // namespace meander
