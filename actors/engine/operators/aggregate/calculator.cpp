#include "actors/engine/operators/aggregate/calculator.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <meander/decimal.hpp>

#include "actors/engine/operators/aggregate/key_lookahead.hpp"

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
  if (held.is_null()) {
    const bool is_plain =
        next.type() == value::kind::integer || (next.is_float() && std::isfinite(next.as_real()));
    return is_plain ? next : value();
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

std::vector<std::optional<std::size_t>> find_bare_calls(const plan& checked) {
  std::vector<std::optional<std::size_t>> places;
  for (const expression& result : checked.results) {
    const bool is_bare = detail::column_evaluator(result).is_field() && !result.aggregates().empty();
    places.push_back(is_bare ? find_field(*checked.group_fields, result.aggregates()[0].field)
                             : std::nullopt);
  }
  return places;
}

bool are_plain(const plan& checked, std::span<const std::optional<std::size_t>> bare_calls) {
  std::size_t own = checked.group_fields->size() - checked.calls.size();
  if (bare_calls.size() != checked.calls.size()) return false;
  for (std::size_t call = 0; call < bare_calls.size(); ++call) {
    const shortcut way = checked.calls[call].function->shortcut;
    if (way == shortcut::none || way == shortcut::average || bare_calls[call] != own++) return false;
  }
  return true;
}

/// Whether it is at least -2^`bits`, and below 2^`bits`.
constexpr bool is_within_bits(std::int64_t number, unsigned bits) {
  return (static_cast<std::uint64_t>(number) + (std::uint64_t{1} << bits)) >> (bits + 1) == 0;
}

}  // namespace

calculator::calculator(const plan& checked)
    : output_fields_(checked.output_fields),
      results_(checked.results.begin(), checked.results.end()),
      bare_calls_(find_bare_calls(checked)),
      has_plain_results_(are_plain(checked, bare_calls_)),
      latest_(checked.calls.size()),
      held_before_(checked.calls.size()),
      group_(checked.group_fields->size()),
      computed_(checked.results.size()) {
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

bool calculator::add_integers(std::span<accumulator* const> rows, std::size_t first,
                              std::span<detail::column_builder> results) const {
  static_assert(block_keys <= 128, "a block of arguments below 2^55 cannot overflow a sum below 2^62");
  for (std::size_t call = 0; call < integer_calls_.size(); ++call) {
    const auto [way, arguments] = integer_calls_[call];
    for (std::size_t row = 0; way != shortcut::count && row < rows.size(); ++row) {
      const value held = rows[row][call].held();
      if (held.type() != value::kind::integer && !held.is_null()) return false;
      if (way == shortcut::sum &&
          !(is_within_bits(held.as_integer(), 62) && is_within_bits(arguments[first + row], 55)))
        return false;
    }
  }
  std::array<std::int64_t, block_keys> totalled;
  for (std::size_t call = 0; call < integer_calls_.size(); ++call) {
    const std::int64_t* const arguments = integer_calls_[call].arguments + first;
    const auto fold = [&](const auto& combine) {
      for (std::size_t row = 0; row < rows.size(); ++row) {
        accumulator& into = rows[row][call];
        totalled[row] =
            into.count++ == 0 ? arguments[row] : combine(into.held().as_integer(), arguments[row]);
        into.replace_number(value::integer(totalled[row]));
      }
    };
    const shortcut way = integer_calls_[call].way;
    if (way == shortcut::sum) fold(std::plus{});
    if (way == shortcut::least) fold(std::ranges::min);
    if (way == shortcut::greatest) fold(std::ranges::max);
    for (std::size_t row = 0; way == shortcut::count && row < rows.size(); ++row)
      totalled[row] = ++rows[row][call].count;
    results[call].append(std::span<const std::int64_t>(totalled.data(), rows.size()));
  }
  return true;
}

bool calculator::add_by_shortcuts(totals& into) {
  const std::size_t calls = functions_.size();
  const bool opens = into.accumulators.size() != calls;
  if (opens) size(into);
  accumulator* const each = into.accumulators.data();
  for (std::size_t call = 0; call < calls; ++call) {
    const shortcut way = functions_[call]->shortcut;
    if (latest_[call].is_null()) continue;
    if (way != shortcut::count) {
      const value taken = take_shortcut(way, each[call].held(), latest_[call]);
      if (taken.is_null()) {
        undo_shortcuts(into, call);
        if (opens) into.accumulators.resize(0);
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
  for (std::size_t result = 0; result < results_.size(); ++result) {
    const std::optional<std::size_t>& call = bare_calls_[result];
    results[result] = owned(call ? group_[*call] : results_[result].evaluate(0, group_, scratch_), memory);
  }
}

void calculator::emit(const totals& of) {
  constexpr std::size_t first_capacity = 16;
  compute(of, computed_.data(), *memory_);
  while (columns_.size() < output_fields_->size()) columns_.emplace_back(first_capacity);
  detail::column_builder* column = columns_.data();
  for (const value field : heading()) column++->append(field);
  for (const value field : computed_) column++->append(field);
  ++emitted_;
}

records_ptr calculator::take_rows() {
  if (emitted_ == 0) {
    memory_->clear();
    return nullptr;
  }
  auto rows = std::make_shared<detail::column_batch>(
      output_fields_, detail::finish_all(columns_), std::exchange(emitted_, 0),
      detail::lenders{.arenas = {std::exchange(memory_, std::make_shared<arena>())}});
  columns_.clear();
  return rows;
}

}  // namespace meander::aggregate
