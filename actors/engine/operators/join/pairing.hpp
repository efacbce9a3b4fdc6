#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <meander/blueprint.hpp>
#include <meander/table.hpp>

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

struct row_view {
  const shape_ptr& fields;
  std::span<const value> cells;
};

/// Makes one step's output. The values are not copied, so they must belong to rows().
class pairing {
 public:
  explicit pairing(const pairing_rule& rule) : rule_(rule) {}

  table& rows() { return *rows_; }
  /// `right` may have fewer cells than fields, and the rest are then null.
  void add(row_view left, row_view right);
  /// Null if there is no row.
  records_ptr take() && { return rows_->size() > 0 ? std::move(rows_) : nullptr; }

 private:
  struct layout {
    /// Keeps the addresses by which it is found from being reused.
    std::pair<shape_ptr, shape_ptr> of;
    std::uint32_t shape_index = 0;
    std::vector<std::size_t> right_cells;
  };

  const layout& layout_for(const shape_ptr& left, const shape_ptr& right);

  const pairing_rule& rule_;
  std::shared_ptr<table> rows_ = std::make_shared<table>();
  std::map<std::pair<const shape*, const shape*>, layout> layouts_;
};

}  // namespace meander::joining
