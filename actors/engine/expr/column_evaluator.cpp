#include <meander/detail/column_evaluator.hpp>

#include <algorithm>
#include <numeric>

#include "actors/engine/expr/kernels.hpp"
#include "actors/engine/expr/program.hpp"
#include "actors/engine/expr/vector_walk.hpp"

namespace meander::detail {
namespace {

/// For text that is made only to be looked at.
constexpr std::size_t most_scratch_bytes = std::size_t{4} << 20;

std::vector<column> inputs_of(const expression& formula, const records& rows) {
  std::vector<column> inputs;
  for (const std::string& name : formula.program().slots) inputs.push_back(column_named(rows, name).dense());
  return inputs;
}

kernels::vector vector_of(const column& input, std::size_t first, std::size_t size) {
  using kind = kernels::vector::kind;
  if (input.is_all(column::kind::integer))
    return {kind::integer, {}, input.data<std::int64_t>() + first, input.least(), input.most()};
  if (input.is_all(column::kind::real)) return {kind::real, {}, input.data<double>() + first};
  if (input.type() == column::kind::variant) return {kind::variant, {}, input.data<value>() + first};
  kernels::vector boxed = kernels::vector::blank(kind::variant);
  for (std::size_t row = 0; row < size; ++row) boxed.own_cells<value>()[row] = input[first + row];
  return boxed;
}

/// Cuts the rows from `first` to `end` into vectors.
class batch_walk {
 public:
  batch_walk(const expression& formula, std::span<const column> inputs, std::size_t first, std::size_t end,
             const vector_scope& settings)
      : program_(formula.program()), inputs_(inputs), next_(first), end_(end), scope_(settings) {}

  bool is_done() const { return next_ == end_; }
  /// After a vector needed too much memory. A single row may take any amount.
  void shorten() { longest_ = std::max<std::size_t>(scope_.size / 8, 1); }

  /// Calls `take(first_row, size, values)`, or returns false if the vector needed too much memory.
  bool step(std::vector<step_output::rejection>& failures, const auto& take) {
    scope_.size = std::min(longest_, end_ - next_);
    slots_.clear();
    for (const column& input : inputs_) slots_.push_back(vector_of(input, next_, scope_.size));
    scope_.slots = slots_;
    vector_scope scope = scope_;
    if (longest_ == 1) scope.most_bytes = SIZE_MAX;
    auto results = evaluate_vector(program_.root, scope);
    if (!results) return false;
    for (const auto& [row, reason] : results->failures)
      failures.push_back({static_cast<cause>(next_ + row), program_.message_for(reason)});
    take(next_, scope_.size, std::move(*results));
    next_ += scope_.size;
    return true;
  }

  /// Goes on for as long as the memory lasts.
  evaluated_rows collect() {
    using kind = kernels::vector::kind;
    evaluated_rows made;
    column_builder all(end_ - next_);
    std::int64_t least = INT64_MAX;
    std::int64_t most = INT64_MIN;
    const auto append = [&](std::size_t /*first*/, std::size_t size, vector_results results) {
      const kernels::vector values = kernels::spread(std::move(results.values), size);
      least = std::min(least, values.least);
      most = std::max(most, values.most);
      if (values.type == kind::integer) return all.append({values.cells<std::int64_t>(), size});
      if (values.type == kind::real) return all.append({values.cells<double>(), size});
      for (std::size_t row = 0; row < size; ++row) all.append(values[row]);
    };
    while (!is_done() && scope_.memory.bytes() <= scope_.most_bytes && step(made.failures, append)) {
    }
    made.values = std::move(all).finish();
    made.values.set_bounds(least, most);
    return made;
  }

 private:
  const expression_program& program_;
  std::span<const column> inputs_;
  std::size_t next_;
  std::size_t end_;
  vector_scope scope_;
  std::vector<kernels::vector> slots_;
  std::size_t longest_ = kernels::vector_rows;
};

bool is_just_a_field(const expression& formula) {
  return formula.program().root.form == syntax::form::field;
}

evaluated_rows evaluate_batch(const expression& formula, const records& rows, const vector_scope& settings) {
  if (is_just_a_field(formula)) return {column_named(rows, formula.program().slots[0])};
  return batch_walk(formula, inputs_of(formula, rows), 0, rows.size(), settings).collect();
}

}  // namespace

evaluated_rows evaluate_rows(const expression& formula, const records& rows, arena& memory) {
  return evaluate_batch(formula, rows, {.memory = memory});
}

std::optional<column> evaluate_within(const expression& formula, const records& rows, arena& memory,
                                      std::size_t most_bytes) {
  auto [values, failures] =
      evaluate_batch(formula, rows, {.memory = memory, .most_bytes = most_bytes, .folds_constants = false});
  if (values.size() < rows.size() || !failures.empty() || memory.bytes() > most_bytes) return std::nullopt;
  return std::move(values);
}

std::optional<std::vector<cause>> matching_rows(const expression& condition, const records& rows,
                                                std::vector<step_output::rejection>& rejected) {
  // Nothing is listed until a row is left out.
  std::optional<std::vector<cause>> matching;
  const auto take = [&](std::size_t first, std::size_t size, vector_results results) {
    if (!results.failures.empty()) results.values = kernels::writable_truths(results.values, size);
    for (const auto& failure : results.failures)
      results.values.own_cells<kernels::truth>()[failure.of] = kernels::no;
    if (!matching) {
      using namespace kernels;
      if (!selects_any(translate(results.values, {yes, yes, no}, size), size)) return;
      matching.emplace(first);
      std::iota(matching->begin(), matching->end(), 0);
    }
    std::array<cause, kernels::vector_rows> found;
    cause* end = found.data();
    kernels::for_each_selected(results.values, size, [&](std::size_t row) { *end++ = first + row; });
    matching->insert(matching->end(), found.data(), end);
  };
  arena scratch;
  const std::vector<column> inputs = inputs_of(condition, rows);
  batch_walk walk(condition, inputs, 0, rows.size(),
                  {.memory = scratch, .most_bytes = most_scratch_bytes, .is_condition = true});
  for (; !walk.is_done(); scratch.clear()) {
    if (!walk.step(rejected, take)) walk.shorten();
  }
  return matching;
}

bool column_evaluator::is_field() const {
  return is_just_a_field(formula_);
}

void column_evaluator::bind(const records& rows) {
  if (is_field()) return void(results_ = column_named(rows, formula_.program().slots[0]));
  results_.reset();
  size_ = rows.size();
  inputs_ = inputs_of(formula_, rows);
  move_window(0);
  const bool has_own_text = window_.values.type() == column::kind::variant && window_memory_->bytes() > 0;
  if (window_.values.size() < size_ || !window_.failures.empty() || has_own_text) return;
  results_ = std::exchange(window_, {}).values;
  window_memory_.reset();
  inputs_.clear();
}

void column_evaluator::move_window(std::size_t first) {
  first_ = first;
  window_memory_ = std::make_shared<arena>();
  batch_walk walk(formula_, inputs_, first, size_,
                  {.memory = *window_memory_, .most_bytes = most_scratch_bytes});
  for (window_ = walk.collect(); window_.values.size() == 0 && !walk.is_done(); window_ = walk.collect()) {
    window_memory_->clear();
    walk.shorten();
  }
}

value column_evaluator::look_up(std::size_t row, arena& memory) {
  if (row - first_ >= window_.values.size()) move_window(row);
  const auto failure = std::ranges::lower_bound(window_.failures, row, {}, &step_output::rejection::of);
  if (failure != window_.failures.end() && failure->of == row) throw record_error(failure->reason);
  return memory.copy(window_.values[row - first_]);
}

}  // namespace meander::detail
