#include "actors/engine/operators/aggregate/calculator.hpp"

#include <cmath>
#include <utility>

#include <meander/decimal.hpp>

namespace meander::aggregate {
namespace {

/// What an accumulator holds after `next`. Null if that is for the function itself to say.
[[gnu::always_inline]] inline value take_shortcut(shortcut way, value held, value next) {
  const bool adds = way == shortcut::sum || way == shortcut::average;
  if (way == shortcut::none) return {};
  if (held.type() == value::kind::integer && next.type() == value::kind::integer) {
    const std::int64_t old = held.as_integer();
    std::int64_t number = next.as_integer();
    if (adds) return __builtin_add_overflow(old, number, &number) ? value() : value::integer(number);
    return value::integer(way == shortcut::least ? std::min(old, number) : std::max(old, number));
  }
  if (!held.is_float() || !next.is_float()) return {};
  const double old = held.as_real();
  const double number = next.as_real();
  if (!adds && std::isunordered(old, number)) return {};
  const double result = adds                     ? add_as_printed(old, number)
                        : way == shortcut::least ? std::min(old, number)
                                                 : std::max(old, number);
  return std::isfinite(result) ? value::real(result) : value();
}

bool are_plain(const plan& checked) {
  return std::ranges::equal(
      checked.results, checked.calls, [&](const expression& result, const plan::call& call) {
        const auto own = checked.group_fields->end() - (checked.calls.data() + checked.calls.size() - &call);
        const shortcut way = call.function->shortcut;
        return way != shortcut::none && way != shortcut::average &&
               detail::column_evaluator(result).is_field() && !result.aggregates().empty() &&
               result.aggregates()[0].field == *own;
      });
}

}  // namespace

calculator::calculator(const plan& checked)
    : output_fields_(checked.output_fields),
      results_(checked.results.begin(), checked.results.end()),
      has_plain_results_(are_plain(checked)),
      latest_(checked.calls.size()),
      held_before_(checked.calls.size()),
      group_(checked.group_fields->size()) {
  for (const plan::call& call : checked.calls) {
    functions_.push_back(call.function);
    fractions_.push_back(call.fraction);
    arguments_.emplace_back(call.argument);
  }
  for (evaluator& result : results_) result.bind({&checked.group_fields, 1});
}

void calculator::bind(const records& rows) {
  integer_calls_.clear();
  for (std::size_t call = 0; call < arguments_.size(); ++call) {
    arguments_[call].bind_dense(rows);
    const std::optional<detail::column>& all = arguments_[call].results();
    if (has_plain_results_ && all && all->is_all(detail::column::kind::integer))
      integer_calls_.push_back({functions_[call]->shortcut, all->data<std::int64_t>()});
  }
  if (integer_calls_.size() < arguments_.size()) integer_calls_.clear();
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

[[gnu::always_inline]] inline bool calculator::add_by_shortcuts(totals& into) {
  const std::size_t calls = functions_.size();
  if (into.accumulators.size() != calls) return false;
  accumulator* const each = into.accumulators.data();
  for (std::size_t call = 0; call < calls; ++call) {
    const shortcut way = functions_[call]->shortcut;
    if (latest_[call].is_null()) continue;
    if (way != shortcut::count) {
      const value taken = take_shortcut(way, each[call].held(), latest_[call]);
      if (taken.is_null()) {
        undo_shortcuts(into, call);
        return false;
      }
      held_before_[call] = each[call].held();
      each[call].replace_number(taken);
    }
    ++each[call].count;
  }
  return true;
}

void calculator::undo_shortcuts(totals& into, std::size_t calls) const {
  for (std::size_t call = 0; call < calls; ++call) {
    if (latest_[call].is_null()) continue;
    if (functions_[call]->shortcut != shortcut::count)
      into.accumulators[call].replace_number(held_before_[call]);
    --into.accumulators[call].count;
  }
}

void calculator::add_or_leave(totals& into) {
  if (add_by_shortcuts(into)) return;
  before_ = into;
  try {
    add(into);
  } catch (const record_error&) {
    into = before_;
    throw;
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

void calculator::compute(const totals& of, value* results, arena& memory) {
  static const accumulator untouched{};
  value* const totalled = group_.data() + heading().size();
  scratch_.clear();
  for (std::size_t call = 0; call < functions_.size(); ++call) {
    totalled[call] = functions_[call]->result(of.accumulators.empty() ? untouched : of.accumulators[call],
                                              fractions_[call], scratch_);
  }
  for (const evaluator& result : results_) *results++ = owned(result.evaluate(0, group_, scratch_), memory);
}

table& calculator::rows() {
  if (!rows_) {
    rows_ = std::make_shared<table>();
    rows_->add_shape(output_fields_);
  }
  return *rows_;
}

value calculator::keep(std::string_view text) {
  return value::text(rows().memory().copy(text));
}

void calculator::emit(const totals& of, std::size_t kept) {
  arena& memory = rows().memory();
  value* cell = rows_->add_row(0).data();
  for (const value field : heading().first(heading().size() - kept)) *cell++ = owned(field, memory);
  for (const value field : heading().last(kept)) *cell++ = field;
  try {
    compute(of, cell, memory);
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
