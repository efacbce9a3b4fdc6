#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <meander/table.hpp>

#include "actors/connectors/formats/input_layout.hpp"

namespace meander {

/// Version 0.1.0 read an integer from 2^63 to 2^64 - 1 as text, and a long fraction as a float.
value without_decimals(value content, arena& memory);

/// `text` must be valid UTF-8. Throws `record_error` unless it is a JSON object.
std::span<const member> parse_record(std::string_view text, const input_hints& hints, arena& memory);

/// Makes one table out of objects of any shapes. A call that throws `record_error` may
/// leave a half-filled row, which the caller removes.
class row_builder {
 public:
  explicit row_builder(const input_hints& hints) : hints_(hints) {}

  const std::shared_ptr<table>& rows() const { return rows_; }

  // What the values point to must belong to the table's memory.
  void add_parsed(value record);
  void add_object(std::span<const member> members);

 private:
  /// How objects with a certain list of keys become rows.
  struct object_plan {
    shape keys;
    std::uint32_t shape_index = 0;
    /// Per key. Of keys that are equal, the last counts.
    std::vector<std::size_t> columns;
    std::vector<std::pair<std::size_t, column_type>> declared;
  };

  const object_plan& plan_for(std::span<const member> members);

  const input_hints& hints_;
  std::shared_ptr<table> rows_ = std::make_shared<table>();
  arena& memory_ = rows_->memory();
  std::vector<object_plan> recent_plans_;
};

}  // namespace meander
