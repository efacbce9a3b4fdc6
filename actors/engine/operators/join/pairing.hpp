#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <meander/blueprint.hpp>
#include <meander/detail/columns.hpp>

namespace meander::joining {

/// Which fields of the right-hand record are added to the left-hand one, and under what names.
struct pairing_rule {
  /// Goes before a name that is taken, as often as it takes to make it new.
  std::string prefix;
  /// Key fields, which would only repeat the left-hand ones.
  shape left_out;
  /// Just these, null where they are missing. Otherwise all that the record has.
  std::optional<shape> chosen;
  /// See field_notes::used.
  shape used;

  shape added_from(const shape& right) const;
  shape paired(const shape& left, const shape& right) const;
  /// The same for known fields, whose members follow them to their new names.
  shape known_paired(const shape& left, const shape& right) const;
  field_types paired_types(const stream_facts& left, const stream_facts& right) const;
};

/// What becomes of the records of two shapes.
struct pair_layout {
  pair_layout(const pairing_rule& rule, const shape& left, const shape& right);

  /// One of the added fields. `right` may have fewer cells than fields, and the rest are then null.
  value added(std::size_t field, std::span<const value> right) const {
    return right_cells[field] < right.size() ? right[right_cells[field]] : value();
  }

  shape_ptr fields;
  std::vector<std::size_t> right_cells;
};

struct row_view {
  const shape_ptr& fields;
  std::span<const value> cells;
};

/// Makes one call's output: columns, or a table if the pairs differ in their fields.
class pairing {
 public:
  explicit pairing(const pairing_rule& rule) : rule_(rule) {}

  /// The values are not copied, so what they point to must belong to memory().
  void add(row_view left, row_view right);
  arena& memory() { return *memory_; }
  std::size_t size() const { return size_; }
  /// Null if there is no row. The values may also point into `lent`.
  records_ptr take(std::shared_ptr<const table> lent = nullptr) &&;

 private:
  struct known_layout : pair_layout {
    /// Keeps the addresses by which it is found from being reused.
    std::pair<shape_ptr, shape_ptr> of;
    /// In `ragged_`, once it has such a row.
    std::optional<std::uint32_t> shape_index;
  };

  void turn_to(const shape_ptr& left, const shape_ptr& right);

  const pairing_rule& rule_;
  std::map<std::pair<const shape*, const shape*>, known_layout> layouts_;
  known_layout* latest_ = nullptr;
  std::shared_ptr<arena> memory_ = std::make_shared<arena>();
  std::size_t size_ = 0;
  /// The pairs are in these, which have the fields of `latest_`, until there is a `ragged_`.
  std::vector<detail::column_builder> columns_;
  std::shared_ptr<table> ragged_;
};

}  // namespace meander::joining
