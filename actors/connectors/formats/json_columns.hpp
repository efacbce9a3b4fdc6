#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "actors/connectors/formats/column_block.hpp"
#include "actors/connectors/formats/input_layout.hpp"
#include "actors/connectors/formats/stop_index.hpp"

namespace meander {

/// Makes columns out of objects that have the keys of the first, in its order.
class json_columns {
 public:
  json_columns(const input_hints& hints, column_block& block) : hints_(hints), block_(block) {}

  /// The values must belong to the block's memory. False, with nothing added, for an object of another shape.
  bool add(std::uint64_t place, std::string_view text, std::span<const member> members);
  /// The quick way for most JSON Lines: takes lines whose values are plain numbers, booleans, nulls or
  /// strings without escapes, and counts them in `last_place`. Returns their size.
  std::size_t add_plain(plain_text text, line_quota quota, std::uint64_t& last_place);
  /// Requires that records wait.
  void parse();

 private:
  struct plain_field {
    /// Such as `"flow":`, and then a word of padding.
    std::string key;
    bool is_decimal = false;
  };

  bool begin(std::span<const member> members);
  /// Fills in the next record's cells. Returns the end of the object, or null if it is not plain.
  const char* read_plain_object(const char* next, bool is_utf8);
  void add_next(std::uint64_t place, std::string_view text);

  const input_hints& hints_;
  column_block& block_;
  /// Empty if no line can be read in the quick way.
  std::vector<plain_field> plain_fields_;
  /// In the order in which a record's cells are checked.
  std::vector<std::pair<std::size_t, column_type>> declared_;
  std::size_t block_rows_ = 0;
  /// Column by column, each with room for `block_rows_`.
  std::vector<value> cells_;
};

}  // namespace meander
