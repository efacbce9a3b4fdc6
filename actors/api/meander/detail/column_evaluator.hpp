#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include <meander/detail/columns.hpp>
#include <meander/expression.hpp>
#include <meander/step.hpp>

namespace meander::detail {

struct evaluated_rows {
  /// Those of failed rows mean nothing.
  column values;
  /// By rising row.
  std::vector<step_output::rejection> failures;
};

// These evaluate an expression for a whole batch. The rows are as from columns_or_table(). Results and
// errors are those of `evaluator`, and may point into the rows, into `memory`, or into the literals.

evaluated_rows evaluate_rows(const expression& formula, const records& rows, arena& memory);
/// Nothing if a row fails, or `memory` grows beyond `most_bytes`. Otherwise the rows have taken at least the
/// memory that they would one by one.
std::optional<column> evaluate_within(const expression& formula, const records& rows, arena& memory,
                                      std::size_t most_bytes);
/// The rows for which a condition is true, or nothing if that is all of them. Rejects those that fail.
std::optional<std::vector<cause>> matching_rows(const expression& condition, const records& rows,
                                                std::vector<step_output::rejection>& rejected);

/// For a reader that goes through a batch's results, and keeps few of them. It holds a bounded amount of the
/// text that they need, so rows are best asked for in order.
class column_evaluator {
 public:
  explicit column_evaluator(expression evaluated) : formula_(std::move(evaluated)) {}

  const expression& evaluated() const { return formula_; }
  /// The expression is just a field's name.
  bool is_field() const;

  /// The rows must outlive the results.
  void bind(const records& rows);
  /// The same, for a reader that does much for each row. A tight loop fetches selected values far sooner.
  void bind_dense(const records& rows) {
    bind(rows);
    if (results_) results_ = results_->dense();
  }
  /// The results of all bound rows, if no row fails and none points to memory of its own.
  const std::optional<column>& results() const { return results_; }
  /// Throws `record_error`. The result may point into the rows, into `memory`, or into the literals.
  [[gnu::always_inline]] value at(std::size_t row, arena& memory) {
    return results_ ? (*results_)[row] : look_up(row, memory);
  }

 private:
  value look_up(std::size_t row, arena& memory);
  void move_window(std::size_t first);

  expression formula_;
  std::optional<column> results_;
  std::size_t size_ = 0;
  /// For each field that the expression reads.
  std::vector<column> inputs_;
  /// Without `results_`: those of the rows from `first_`, and what they point to.
  evaluated_rows window_;
  std::size_t first_ = 0;
  std::shared_ptr<arena> window_memory_;
};

}  // namespace meander::detail
