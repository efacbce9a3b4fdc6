#pragma once

#include <memory>
#include <span>
#include <vector>

#include "actors/engine/operators/aggregate/plan.hpp"
#include "actors/engine/operators/aggregate/totals.hpp"

namespace meander::aggregate {

/// Does a task's arithmetic: from input rows to totals, and from totals to output rows. What throws
/// `record_error` may leave the totals half changed.
class calculator {
 public:
  explicit calculator(const plan& checked);

  void bind(const table& rows);
  /// Evaluates the calls' arguments for add().
  void read(const table& rows, std::size_t row);
  value argument(std::size_t call) const { return latest_[call]; }
  void add(totals& into) const;
  void merge(totals& into, const totals& later) const;

  /// The key fields and window bounds of the next row, to be filled in before emit().
  std::span<value> heading() { return {group_.data(), group_.size() - functions_.size()}; }
  /// Copies text that many rows share into the output. It lasts until take_rows().
  value keep(std::string_view text);
  /// Adds an output row, or nothing if it throws. The heading's last `kept` fields are from keep().
  void emit(const totals& of, std::size_t kept = 0);
  void expect_rows(std::size_t count);
  std::size_t emitted_bytes() const { return rows_ ? rows_->bytes() : 0; }
  /// The rows emitted since the last call. Null if there is none.
  records_ptr take_rows();

 private:
  void size(totals& sized) const;

  shape_ptr output_fields_;
  std::vector<const function*> functions_;
  std::vector<double> fractions_;
  std::vector<evaluator> arguments_;
  std::vector<evaluator> results_;
  std::vector<value> latest_;
  /// A row of plan::group_fields.
  std::vector<value> group_;
  arena scratch_;
  std::shared_ptr<table> rows_;
};

}  // namespace meander::aggregate
