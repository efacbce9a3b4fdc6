#pragma once

// Rows of one shape, kept by column. To everyone else they are records of the type `table`, with the same
// encoded bytes. Rows that differ in their fields stay a `table`.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include <meander/table.hpp>

namespace meander::detail {

/// One field's values. Immutable and cheap to copy. Integers and floats lie as in Arrow's int64 and float64
/// arrays, with a validity bitmap if any is null. Anything else, or a mixture, is an array of `value`.
class column {
 public:
  enum class kind : std::uint8_t { integer, real, variant };

  /// The integers from `first`.
  static column counting(std::int64_t first, std::size_t size);

  kind type() const { return type_; }
  std::size_t size() const { return size_; }
  /// Whether it holds only numbers of this kind, and no null.
  bool is_all(kind numbers) const { return type_ == numbers && !validity_; }
  std::size_t bytes() const;
  // No integer lies outside these, which need not be tight.
  std::int64_t least() const { return least_; }
  std::int64_t most() const { return most_; }
  void set_bounds(std::int64_t least, std::int64_t most) {
    least_ = least;
    most_ = most;
  }

  [[gnu::always_inline]] value operator[](std::size_t row) const {
    if (selection_) row = (*selection_)[row];
    if (type_ == kind::variant) return data<value>()[row];
    if (validity_ && ((*validity_)[row / 8] >> row % 8 & 1) == 0) return {};
    return type_ == kind::integer ? value::integer(data<std::int64_t>()[row])
                                  : value::real(data<double>()[row]);
  }

  /// The same values without a selection, so that data() has one for each row.
  column dense() const;
  /// `Cell` is std::int64_t, double or `value`, as type() says.
  template <class Cell>
  const Cell* data() const {
    return static_cast<const Cell*>(data_.get());
  }

  /// Leaves each column with these rows, in that order. Values are copied only if few of them remain.
  static void select(std::span<column> columns, std::span<const std::uint32_t> rows);

 private:
  friend class column_builder;

  std::shared_ptr<void> data_;
  std::shared_ptr<std::vector<std::uint8_t>> validity_;
  /// For each row, its index in the two above. Null if that is the row's own.
  std::shared_ptr<const std::vector<std::uint32_t>> selection_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  std::int64_t least_ = INT64_MIN;
  std::int64_t most_ = INT64_MAX;
  kind type_ = kind::integer;
};

/// Gives a column the kind of its values.
class column_builder {
 public:
  explicit column_builder(std::size_t expected_size) : expected_size_(expected_size) {}
  column_builder(column_builder&&) = default;
  column_builder& operator=(column_builder&&) = default;

  [[gnu::always_inline]] void append(value next) {
    if (made_.size_ == made_.capacity_) return append_unusual(next);
    if (made_.type_ == column::kind::variant) {
      cells<value>()[made_.size_++] = next;
    } else if (made_.type_ == column::kind::integer && next.type() == value::kind::integer) {
      cells<std::int64_t>()[made_.size_++] = next.as_integer();
    } else if (made_.type_ == column::kind::real && next.is_float()) {
      cells<double>()[made_.size_++] = next.as_real();
    } else {
      append_unusual(next);
    }
  }
  void append(std::span<const std::int64_t> integers);
  void append(std::span<const double> reals);
  void append(const column& more);

  const column& so_far() const { return made_; }
  column finish() && { return std::move(made_); }

 private:
  template <class Cell>
  Cell* cells() {
    return static_cast<Cell*>(made_.data_.get());
  }
  void append_unusual(value next);
  /// Makes room for values of this kind. Returns whether the column now has that kind.
  bool make_room(column::kind type, std::size_t count);

  column made_;
  std::size_t expected_size_;
  std::size_t nulls_ = 0;
};

std::vector<column> finish_all(std::span<column_builder> builders);

/// What keeps alive the memory that values point to.
struct lenders {
  std::vector<std::shared_ptr<const arena>> arenas;
  std::vector<std::shared_ptr<const table>> tables;

  /// Only a table finds out which are still in use. So a batch with many must pass through one, or records
  /// that go round a cycle would gather them for ever.
  bool are_many() const { return arenas.size() + tables.size() > 32; }
};

class column_batch final : public records, public std::enable_shared_from_this<column_batch> {
 public:
  /// Null for any other records.
  static const column_batch* of(const records& rows) { return dynamic_cast<const column_batch*>(&rows); }

  /// Requires a table with one shape.
  static std::shared_ptr<const column_batch> from(std::shared_ptr<const table> rows);
  /// Takes a column of `size` values for each field.
  column_batch(shape_ptr fields, std::vector<column> columns, std::size_t size, lenders memory);

  const shape_ptr& fields() const { return fields_; }
  const std::vector<column>& columns() const { return columns_; }
  const lenders& memory() const { return memory_; }

  const record_type& type() const override { return table::table_type(); }
  std::size_t size() const override { return size_; }
  std::size_t bytes() const override;
  void encode(std::string& out) const override;
  records_ptr select(std::span<const std::uint32_t> rows) const override;
  records_ptr interleave(std::span<const records* const> parts,
                         std::span<const std::uint16_t> turns) const override;
  /// Made once, and kept as long as the batch, though bytes() leaves it out. See for_one_reader().
  std::shared_ptr<const table> to_table() const override;

 private:
  shape_ptr fields_;
  std::vector<column> columns_;
  std::size_t size_;
  lenders memory_;
  mutable std::once_flag transposed_;
  mutable std::shared_ptr<const table> table_;
};

/// The records themselves if they are a `column_batch`, and otherwise their table.
records_ptr columns_or_table(const records& rows);
/// The same, but a `column_batch` is a new one that shares the columns. So the table that its reader may ask
/// for ends with it, and does not stay in the queues and logs that hold the original.
records_ptr for_one_reader(const records& rows);
/// `rows` must be one of those two, and outlive the column. Rows that lack the field have null.
column column_named(const records& rows, std::string_view name);

}  // namespace meander::detail
