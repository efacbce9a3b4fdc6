#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <meander/records.hpp>
#include <meander/value.hpp>

namespace meander {

/// The names of a row's fields, in order and distinct.
using shape = std::vector<std::string>;
using shape_ptr = std::shared_ptr<const shape>;

std::optional<std::size_t> find_field(const shape& fields, std::string_view name);

/// Records as rows of named fields: what the components of a job file exchange. Rows may differ in their
/// fields, as JSON objects do, but a table lists each distinct shape once. So code resolves a field's name
/// once per shape, never per row.
class table final : public records, public std::enable_shared_from_this<table> {
 public:
  static const record_type& table_type();

  const std::vector<shape_ptr>& shapes() const { return shapes_; }
  /// An index into shapes().
  std::uint32_t shape_index(std::size_t row) const { return rows_[row].shape; }
  const shape& fields(std::size_t row) const { return *shapes_[rows_[row].shape]; }
  /// One value for each of fields(row).
  std::span<const value> cells(std::size_t row) const {
    return {cells_.data() + rows_[row].first_cell, fields(row).size()};
  }

  /// Returns the shape's index, adding it unless an equal one is there.
  std::uint32_t add_shape(shape_ptr fields);
  /// Adds a row of nulls, to be filled in before the next one is added. What the values point to must
  /// belong to memory(), or to a table passed to borrow_from().
  [[gnu::always_inline]] std::span<value> add_row(std::uint32_t shape_index) {
    const std::size_t width = shapes_[shape_index]->size();
    return {claim_row(shape_index, width), width};
  }
  /// The same for many rows, whose cells follow one another.
  std::span<value> add_rows(std::uint32_t shape_index, std::size_t count);
  void remove_last_rows(std::size_t count);
  void remove_last_row() { remove_last_rows(1); }
  void reserve(std::size_t rows, std::size_t cells);
  arena& memory();
  /// Keeps alive whatever the values of `other` point to, so that they can be used without copying.
  void borrow_from(const table& other);
  void borrow(std::shared_ptr<const arena> lender);

  const record_type& type() const override { return table_type(); }
  std::size_t size() const override { return rows_.size(); }
  std::size_t bytes() const override;
  void encode(std::string& out) const override;
  records_ptr select(std::span<const std::uint32_t> rows) const override;
  records_ptr interleave(std::span<const records* const> parts,
                         std::span<const std::uint16_t> turns) const override;
  /// Requires that a shared_ptr owns this table.
  std::shared_ptr<const table> to_table() const override { return shared_from_this(); }

 private:
  struct row_entry {
    std::uint32_t shape;
    std::uint32_t first_cell;
  };

  class row_copier;

  [[gnu::always_inline]] value* claim_row(std::uint32_t shape_index, std::size_t width) {
    if (used_cells_ + width > cells_.size()) make_room(width);
    // Field by field, since a load of the whole entry would wait for its two halves to be stored.
    row_entry& added = rows_.emplace_back();
    added.shape = shape_index;
    added.first_cell = static_cast<std::uint32_t>(used_cells_);
    used_cells_ += width;
    return cells_.data() + added.first_cell;
  }
  void make_room(std::size_t cells);
  bool points_into(const arena& lender) const;

  std::vector<shape_ptr> shapes_;
  std::unordered_multimap<std::uint64_t, std::uint32_t> shapes_by_hash_;  // Only once there are many.
  std::size_t shape_bytes_ = 0;
  std::vector<row_entry> rows_;
  /// The rows' cells, one row after another, and then nulls for rows to come.
  std::vector<value> cells_;
  std::size_t used_cells_ = 0;
  std::shared_ptr<arena> memory_;
  std::vector<std::shared_ptr<const arena>> borrowed_;  // Sorted, and distinct.
};

}  // namespace meander
