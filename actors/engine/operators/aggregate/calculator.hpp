#pragma once

#include <algorithm>
#include <memory>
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
  /// Does read(), add() and compute() for a row whose arguments and totals are all integers, if the results
  /// are plain. Otherwise it returns false, and has changed nothing.
  [[gnu::always_inline]] bool add_integers(totals& into, std::size_t row, value* results) const {
    if (integer_calls_.empty() || into.accumulators.empty()) return false;
    const accumulator* checked = into.accumulators.data();
    for (const integer_call& call : integer_calls_) {
      const value held = checked++->held();
      if (call.way != shortcut::count && held.type() != value::kind::integer) return false;
      std::int64_t sum = 0;
      if (call.way == shortcut::sum && __builtin_add_overflow(held.as_integer(), call.arguments[row], &sum))
        return false;
    }
    accumulator* each = into.accumulators.data();
    for (const integer_call& call : integer_calls_) {
      std::int64_t result = ++each->count;
      if (call.way != shortcut::count) {
        const std::int64_t held = each->held().as_integer();
        const std::int64_t next = call.arguments[row];
        result = call.way == shortcut::sum     ? held + next
                 : call.way == shortcut::least ? std::min(held, next)
                                               : std::max(held, next);
        each->replace_number(value::integer(result));
      }
      *results++ = value::integer(result);
      ++each;
    }
    return true;
  }

  /// Copies text that many rows share into the output. It lasts until take_rows().
  value keep(std::string_view text);
  /// Adds an output row, or nothing if it throws. The heading's last `kept` fields are from keep().
  void emit(const totals& of, std::size_t kept = 0);
  std::size_t emitted_bytes() const { return rows_ ? rows_->bytes() : 0; }
  /// The rows emitted since the last call. Null if there is none.
  records_ptr take_rows();

 private:
  struct integer_call {
    shortcut way;
    const std::int64_t* arguments;
  };

  table& rows();
  void size(totals& sized) const;
  /// Adds to all accumulators, or returns false and adds to none.
  bool add_by_shortcuts(totals& into);
  void undo_shortcuts(totals& into, std::size_t calls) const;

  shape_ptr output_fields_;
  std::vector<const function*> functions_;
  std::vector<double> fractions_;
  std::vector<detail::column_evaluator> arguments_;
  std::vector<evaluator> results_;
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
  std::shared_ptr<table> rows_;
};

}  // namespace meander::aggregate
