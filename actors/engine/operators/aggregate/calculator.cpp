#include "actors/engine/operators/aggregate/calculator.hpp"

#include <utility>

namespace meander::aggregate {

calculator::calculator(const plan& checked)
    : output_fields_(checked.output_fields),
      results_(checked.results.begin(), checked.results.end()),
      latest_(checked.calls.size()),
      group_(checked.group_fields->size()) {
  for (const plan::call& call : checked.calls) {
    functions_.push_back(call.function);
    fractions_.push_back(call.fraction);
    arguments_.emplace_back(call.argument);
  }
  for (evaluator& result : results_) result.bind({&checked.group_fields, 1});
}

void calculator::bind(const table& rows) {
  for (evaluator& argument : arguments_) argument.bind(rows);
}

void calculator::read(const table& rows, std::size_t row) {
  scratch_.clear();
  for (std::size_t call = 0; call < latest_.size(); ++call)
    latest_[call] = arguments_[call].evaluate_in_turn(rows, row, scratch_);
}

void calculator::size(totals& sized) const {
  if (sized.accumulators.size() != functions_.size()) sized.accumulators.resize(functions_.size());
}

void calculator::add(totals& into) const {
  size(into);
  for (std::size_t call = 0; call < latest_.size(); ++call) {
    if (latest_[call].is_null()) continue;
    functions_[call]->add(into.accumulators[call], latest_[call]);
    ++into.accumulators[call].count;
  }
}

void calculator::merge(totals& into, const totals& later) const {
  size(into);
  for (std::size_t call = 0; call < functions_.size(); ++call) {
    const accumulator& added = later.accumulators[call];
    if (added.count == 0) continue;
    functions_[call]->merge(into.accumulators[call], added);
    into.accumulators[call].count += added.count;
  }
}

void calculator::expect_rows(std::size_t count) {
  rows_ = std::make_shared<table>();
  rows_->add_shape(output_fields_);
  rows_->reserve(count, count * output_fields_->size());
}

value calculator::keep(std::string_view text) {
  if (!rows_) expect_rows(1);
  return value::text(rows_->memory().copy(text));
}

void calculator::emit(const totals& of, std::size_t kept) {
  static const accumulator untouched{};
  const std::size_t first_call = heading().size();
  scratch_.clear();
  for (std::size_t call = 0; call < functions_.size(); ++call) {
    group_[first_call + call] = functions_[call]->result(
        of.accumulators.empty() ? untouched : of.accumulators[call], fractions_[call], scratch_);
  }

  if (!rows_) expect_rows(1);
  // Copies, so that an output batch keeps neither the input nor the state alive.
  const auto own = [this](value cell) { return cell.is_view() ? rows_->memory().copy(cell) : cell; };
  auto cell = rows_->add_row(0).begin();
  try {
    for (const value field : heading().first(first_call - kept)) *cell++ = own(field);
    for (const value field : heading().last(kept)) *cell++ = field;
    for (const evaluator& result : results_) *cell++ = own(result.evaluate(0, group_, scratch_));
  } catch (const record_error&) {
    rows_->remove_last_row();
    throw;
  }
}

records_ptr calculator::take_rows() {
  auto rows = std::exchange(rows_, nullptr);
  return rows && rows->size() > 0 ? rows : nullptr;
}

}  // namespace meander::aggregate
