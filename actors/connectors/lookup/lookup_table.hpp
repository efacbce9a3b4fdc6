#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include <meander/detail/bytes.hpp>
#include <meander/detail/field_notes.hpp>

#include "actors/engine/operators/join/join_key.hpp"

namespace meander::joining {

/// Where a lookup's table comes from, and how it is read.
struct table_origin {
  std::string path;
  std::string version;
  join_key key;
  /// The options for a `file_source`, but for its path.
  options reading;
  /// For that source too. Unlike `reading`, they do not change what a saved table means.
  options optional_fields;
  options encoding;
  detail::field_notes notes;

  /// Tables of one lookup with equal editions are taken to be the same, so the file is read once for each.
  std::string edition() const { return path + '\0' + version + (encoding ? '\0' + encoding.text() : ""); }
  /// With `node_files`, the blueprint knows the columns.
  blueprint source(files* node_files) const;
};

/// The rows of a table that belong to one task's key groups.
class lookup_table {
 public:
  /// Throws `fatal_error` for a file that cannot be read, a bad row, or a key that comes twice.
  static lookup_table read(const table_origin& origin, const task_context& task);

  /// Empty until it is read or restored.
  const std::string& edition() const { return edition_; }
  const shape_ptr& columns() const { return columns_; }
  /// The row's packed cells, or null. Where later rows brought more columns, it has fewer cells than that.
  const std::string* find(const aggregate::row_key& key) const;

  /// For a key that was not found: why none like it can be, if one side has read as text what the other has
  /// read as numbers. Otherwise empty.
  std::string type_clash(const aggregate::row_key& key) const;
  /// For each field of the key, a bit for each kind of value in it. They cover the rows of all tasks.
  const std::vector<std::uint8_t>& key_kinds() const { return key_kinds_; }

  void save(key_group group, std::string& out) const;
  void restore(key_group group, detail::byte_reader& in);

  bool has_same_rows(const lookup_table& other) const {
    return *columns_ == *other.columns_ && groups_ == other.groups_;
  }

 private:
  class builder;

  std::string edition_;
  std::vector<std::uint8_t> key_kinds_;
  shape_ptr columns_ = std::make_shared<const shape>();
  std::array<std::unordered_map<std::string, std::string>, key_group_count> groups_;
};

}  // namespace meander::joining
