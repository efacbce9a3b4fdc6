#include <meander/detail/column_evaluator.hpp>

#include "actors/engine/expr/vector_walk.hpp"

namespace meander::detail {

column_evaluator::column_evaluator(const expression& evaluated)
    : by_row_(evaluated), cells_(evaluated.program().slots.size()) {
  const shape_ptr slots = std::make_shared<const shape>(evaluated.program().slots);
  by_row_.bind({&slots, 1});
}

bool column_evaluator::is_field() const {
  return evaluated().program().tree.root.form == syntax::form::field;
}

void column_evaluator::bind_inputs(const records& rows) {
  inputs_.clear();
  results_.reset();
  for (const std::string& name : evaluated().program().slots)
    inputs_.push_back(column_named(rows, name).dense());
}

void column_evaluator::bind(const records& rows) {
  if (is_field()) {
    results_ = column_named(rows, evaluated().program().slots[0]);
  } else {
    bind_inputs(rows);
    results_ = evaluate_vectors(evaluated().program(), inputs_, rows.size());
    if (results_) inputs_.clear();
  }
}

value column_evaluator::evaluate_row(std::size_t row, arena& memory) {
  for (std::size_t slot = 0; slot < cells_.size(); ++slot) cells_[slot] = inputs_[slot][row];
  return by_row_.evaluate(0, cells_, memory);
}

std::vector<cause> column_evaluator::matching(const records& rows,
                                              std::vector<step_output::rejection>& rejected) {
  bind_inputs(rows);
  auto found = match_vectors(evaluated().program(), inputs_, rows.size());
  if (!found) {
    found.emplace();
    arena scratch;
    for (cause row = 0; row < rows.size(); ++row) {
      try {
        if (by_row_.is_true(evaluate_row(row, scratch))) found->push_back(row);
      } catch (const record_error& error) {
        rejected.push_back({row, error.what()});
      }
      scratch.clear();
    }
  }
  inputs_.clear();
  return std::move(*found);
}

}  // namespace meander::detail
