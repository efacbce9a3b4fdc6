#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <meander/detail/columns.hpp>
#include <meander/step.hpp>

namespace meander {

/// Makes a batch with at most one row for each input row. Some fields have their whole column already, which
/// is shared. The others are open, and get their values row by row.
class projection {
 public:
  /// `whole` has an element for each field.
  projection(shape_ptr fields, std::vector<std::optional<detail::column>> whole, std::size_t input_rows)
      : fields_(std::move(fields)), input_rows_(input_rows) {
    for (std::size_t field = 0; field < whole.size(); ++field) {
      if (auto& ready = whole[field]) {
        shared_.push_back(std::move(*ready));
      } else {
        open_.push_back(field);
        builders_.emplace_back(input_rows);
      }
    }
    if (!open_.empty()) causes_.reserve(input_rows);
  }

  /// If there is none, the batch has every row, and add_row() is not called.
  const std::vector<std::size_t>& open_fields() const { return open_; }
  arena& memory() { return *memory_; }

  /// Takes input rows in rising order. Of `cells`, one for each field, it reads the open ones.
  [[gnu::always_inline]] void add_row(cause row, std::span<const value> cells) {
    const std::size_t* field = open_.data();
    for (detail::column_builder& builder : builders_) builder.append(cells[*field++]);
    causes_.push_back(row);
  }

  /// Null if there is no row. Sets `causes` only if rows are missing. Values point into memory() or `lent`.
  records_ptr finish(detail::lenders lent, std::vector<cause>& causes) && {
    const std::size_t size = open_.empty() ? input_rows_ : causes_.size();
    if (size == 0) return nullptr;
    if (size < input_rows_) {
      detail::column::select(shared_, causes_);
      causes = std::move(causes_);
    }
    std::vector<detail::column> columns;
    for (std::size_t field = 0, built = 0; field < fields_->size(); ++field) {
      const bool is_open = built < open_.size() && open_[built] == field;
      columns.push_back(is_open ? std::move(builders_[built++]).finish() : std::move(shared_[field - built]));
    }
    lent.arenas.push_back(std::move(memory_));
    return std::make_shared<detail::column_batch>(fields_, std::move(columns), size, std::move(lent));
  }

 private:
  shape_ptr fields_;
  std::size_t input_rows_;
  std::vector<detail::column> shared_;
  std::vector<std::size_t> open_;
  std::vector<detail::column_builder> builders_;
  std::vector<cause> causes_;
  std::shared_ptr<arena> memory_ = std::make_shared<arena>();
};

}  // namespace meander
