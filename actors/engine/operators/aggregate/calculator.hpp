#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <meander/detail/column_evaluator.hpp>

#include "actors/engine/operators/aggregate/plan.hpp"
#include "actors/engine/operators/aggregate/totals.hpp"

namespace meander::aggregate {

/// A copy, so that an output batch keeps neither the input nor the state alive.
inline value owned(value cell, arena& memory) {
  return cell.is_view() ? memory.copy(cell) : cell;
}

/// Does a task's arithmetic: from input rows to totals, and from totals to output rows. What throws
/// `record_error` may leave the totals half changed.
class calculator {
 public:
  explicit calculator(const plan& checked);

  /// The rows are as from detail::columns_or_table().
  void bind(const records& rows);
  /// Evaluates the calls' arguments for add().
  [[gnu::always_inline]] void read(std::size_t row) {
    scratch_.clear();
    value* latest = latest_.data();
    for (detail::column_evaluator& argument : arguments_) *latest++ = argument.at(row, scratch_);
  }
  value argument(std::size_t call) const { return latest_[call]; }
  void add(totals& into) const;
  /// The same, but changes nothing if it throws.
  void add_or_leave(totals& into);
  void merge(totals& into, const totals& later) const;

  /// The key fields and window bounds of the next row, to be filled in before emit().
  std::span<value> heading() { return {group_.data(), group_.size() - functions_.size()}; }
  /// Sets a cell for each computed field. What those point to is copied to `memory`.
  void compute(const totals& of, value* results, arena& memory);
  /// Then compute() never throws.
  bool has_plain_results() const { return has_plain_results_; }
  /// Whether the results are plain, and all the bound rows' arguments are integers.
  bool has_integers() const { return !integer_calls_.empty(); }
  /// Then this does read(), add() and compute() for a block of rows, a call at a time. It takes the
  /// accumulators of each row from `first` on, and a column for each result. If a total is no integer, or
  /// might overflow, it changes nothing and returns false.
  bool add_integers(std::span<accumulator* const> rows, std::size_t first,
                    std::span<detail::column_builder> results) const;
  /// Gives new totals their accumulators.
  void size(totals& sized) const;
  /// Does add() if each call has a shortcut for the row. Otherwise it changes nothing and returns false.
  bool add_by_shortcuts(totals& into);

  /// For what the heading points to. It goes with the rows from take_rows().
  arena& memory() { return *memory_; }
  /// Adds an output row, or nothing if it throws.
  void emit(const totals& of);
  std::size_t emitted_bytes() const { return emitted_ * columns_.size() * sizeof(value) + memory_->bytes(); }
  /// The rows emitted since the last call, as columns. Null if there is none.
  records_ptr take_rows();

 private:
  struct integer_call {
    shortcut way;
    const std::int64_t* arguments;
  };

  void undo_shortcuts(totals& into, std::size_t calls) const;

  shape_ptr output_fields_;
  std::vector<const function*> functions_;
  std::vector<double> fractions_;
  std::vector<detail::column_evaluator> arguments_;
  std::vector<evaluator> results_;
  /// For each result that is just a call: its place in `group_`.
  std::vector<std::optional<std::size_t>> bare_calls_;
  /// Each result is just its own call of count, sum, min or max.
  bool has_plain_results_;
  /// For each call, if add_integers() can take the bound rows.
  std::vector<integer_call> integer_calls_;
  std::vector<value> latest_;
  /// For undoing a row.
  std::vector<value> held_before_;
  totals before_;
  /// A row of plan::group_fields.
  std::vector<value> group_;
  arena scratch_;

  /// The output so far, and the computed fields of its next row.
  std::vector<detail::column_builder> columns_;
  std::size_t emitted_ = 0;
  std::shared_ptr<arena> memory_ = std::make_shared<arena>();
  std::vector<value> computed_;
};

}  // namespace meander::aggregate
