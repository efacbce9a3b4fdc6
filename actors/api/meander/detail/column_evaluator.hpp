#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include <meander/detail/columns.hpp>
#include <meander/expression.hpp>
#include <meander/step.hpp>

namespace meander::detail {

/// Evaluates an expression for all rows of a batch: a vector at a time where it can, and otherwise each row
/// when it is asked for. Results and errors are those of `evaluator`. Rows are as from columns_or_table().
class column_evaluator {
 public:
  explicit column_evaluator(const expression& evaluated);

  const expression& evaluated() const { return by_row_.evaluated(); }
  /// The expression is just a field's name.
  bool is_field() const;

  /// The rows must outlive the results.
  void bind(const records& rows);
  /// The same, for a reader that does much for each row. A tight loop fetches selected values far sooner.
  void bind_dense(const records& rows) {
    bind(rows);
    if (results_) results_ = results_->dense();
  }
  /// The results of all bound rows, if vectors gave them. Then no row fails, and none needs memory.
  const std::optional<column>& results() const { return results_; }
  /// Throws `record_error`. The result may point into the rows, into `memory`, or into the literals.
  [[gnu::always_inline]] value at(std::size_t row, arena& memory) {
    return results_ ? (*results_)[row] : evaluate_row(row, memory);
  }

  /// The rows for which a condition is true. Rejects those for which it fails.
  std::vector<cause> matching(const records& rows, std::vector<step_output::rejection>& rejected);

 private:
  void bind_inputs(const records& rows);
  value evaluate_row(std::size_t row, arena& memory);

  evaluator by_row_;
  /// For each field that the expression reads.
  std::vector<column> inputs_;
  std::vector<value> cells_;
  std::optional<column> results_;
};

}  // namespace meander::detail
