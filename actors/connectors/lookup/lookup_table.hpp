#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <meander/detail/bytes.hpp>
#include <meander/detail/field_notes.hpp>
#include <meander/detail/keyed_store.hpp>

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
  const std::string* find(const aggregate::key_view& key, std::uint64_t hash) const;

  // For aggregate::for_each_key(), as in a keyed_store.
  struct entry {
    aggregate::stored_key key;
    std::string cells;

    [[gnu::always_inline]] void prefetch() const { __builtin_prefetch(cells.data()); }
  };
  [[gnu::always_inline]] void prefetch_index(std::uint64_t hash) const {
    groups_[group_of_hash(hash)].index.prefetch(hash);
  }
  [[gnu::always_inline]] std::uint32_t prefetch_state(std::uint64_t hash) const {
    const std::uint32_t likely = groups_[group_of_hash(hash)].index.guess(hash);
    if (const entry* coming = likely_state(hash, likely)) detail::prefetch_object(*coming);
    return likely;
  }
  const entry* likely_state(std::uint64_t hash, std::uint32_t likely) const {
    return likely == detail::key_index::none ? nullptr : &groups_[group_of_hash(hash)].entries[likely];
  }

  /// For a key that was not found: why none like it can be, if one side has read as text what the other has
  /// read as numbers. Otherwise empty.
  std::string type_clash(std::span<const value> key) const;
  /// For each field of the key, a bit for each kind of value in it. They cover the rows of all tasks.
  const std::vector<std::uint8_t>& key_kinds() const { return key_kinds_; }

  void save(key_group group, std::string& out) const;
  void restore(key_group group, detail::byte_reader& in);

  bool has_same_rows(const lookup_table& other) const;

 private:
  class builder;
  struct group_rows {
    detail::key_index index;
    std::vector<entry> entries;
  };

  /// The key must be new.
  void add(const aggregate::key_view& key, std::uint64_t hash, std::string cells);

  std::string edition_;
  std::vector<std::uint8_t> key_kinds_;
  shape_ptr columns_ = std::make_shared<const shape>();
  std::array<group_rows, key_group_count> groups_;
  std::size_t size_ = 0;
};

}  // namespace meander::joining
