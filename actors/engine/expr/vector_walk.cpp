#include "actors/engine/expr/vector_walk.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include <boost/container/small_vector.hpp>

#include "actors/engine/expr/functions.hpp"
#include "actors/engine/expr/kernels.hpp"
#include "actors/engine/expr/operators.hpp"

namespace meander::kernels {
namespace {

/// The first failure of each row.
struct failure_list {
  std::array<std::uint64_t, vector_rows / 64> bits{};
  std::vector<step_output::rejection> all;

  void add(std::size_t row, std::string reason) {
    const std::uint64_t bit = std::uint64_t{1} << row % 64;
    if ((std::exchange(bits[row / 64], bits[row / 64] | bit) & bit) == 0)
      all.push_back({static_cast<cause>(row), std::move(reason)});
  }
};

struct too_much_memory {};

class vector_walk {
 public:
  explicit vector_walk(const vector_scope& scope, const value* cells = nullptr,
                       const std::int32_t* cell_of_slot = nullptr)
      : scope_(scope), size_(scope.size), cells_(cells), cell_of_slot_(cell_of_slot) {}

  vector run(const term& root) {
    const vector all{.constant = value::boolean(true)};
    return scope_.is_condition ? condition(root, all) : evaluate(root, all);
  }
  std::vector<step_output::rejection>& failures() { return failed_.all; }

 private:
  using form = syntax::form;
  using kind = vector::kind;

  [[gnu::always_inline]] vector evaluate(const term& node, const vector& selected) {
    if (node.form == form::literal) return {.constant = node.constant};
    if (node.form != form::field) return operate(node, selected);
    if (cell_of_slot_ == nullptr) return scope_.slots[node.slot].view();
    return {.constant = cell_of_slot_[node.slot] < 0 ? value{} : cells_[cell_of_slot_[node.slot]]};
  }

  vector operate(const term& node, const vector& selected) {
    switch (node.form) {
      case form::negation:
        return translate(condition(node.operands[0], selected), {yes, unknown, no}, size_);
      case form::is_true:
        return translate(condition(node.operands[0], selected), {no, no, yes}, size_);
      case form::is_false:
        return translate(condition(node.operands[0], selected), {yes, no, no}, size_);
      case form::is_null:
        return nulls(evaluate(node.operands[0], selected), selected);
      case form::conjunction:
      case form::disjunction:
        return connect_operands(node, selected);
      case form::equal:
        return relation<std::equal_to<>>(node, selected);
      case form::not_equal:
        return relation<std::not_equal_to<>>(node, selected);
      case form::less:
        return relation<std::less<>>(node, selected);
      case form::less_or_equal:
        return relation<std::less_equal<>>(node, selected);
      case form::greater:
        return relation<std::greater<>>(node, selected);
      case form::greater_or_equal:
        return relation<std::greater_equal<>>(node, selected);
      case form::add:
        return calculate<operators::add>(node, selected);
      case form::subtract:
        return calculate<operators::subtract>(node, selected);
      case form::multiply:
        return calculate<operators::multiply>(node, selected);
      case form::divide:
        return calculate<operators::divide>(node, selected);
      case form::remainder:
        return calculate<operators::remainder>(node, selected);
      case form::minus:
        return change_sign(node, selected);
      case form::subscript:
        return binary(node, selected, [](value a, value b) { return operators::subscript(a, b); });
      case form::concatenate:
        return binary(node, selected,
                      [this](value a, value b) { return operators::concatenate(a, b, scope_.memory); });
      case form::like:
        return binary(node, selected, [&](value a, value b) { return operators::like(a, b, node.escape); });
      case form::between:
        return between(node, selected);
      case form::in:
        return membership(node, selected);
      case form::searched_case:
      case form::simple_case:
        return choice(node, selected);
      case form::cast:
      case form::try_cast:
        return cast(node, selected);
      case form::coalesce:
        return coalesce(node, selected);
      default:
        return call(node, selected);
    }
  }

  // The variant kernel. A row is *live* if it is selected and has not failed.

  void for_each_live(const vector& selected, const auto& visit) {
    for (std::size_t first = 0; first < size_; first += 64) {
      std::uint64_t bits = selected_bits(selected, first, size_) & ~failed_.bits[first / 64];
      for (; bits != 0; bits &= bits - 1) {
        const std::size_t row = first + std::countr_zero(bits);
        try {
          visit(row);
        } catch (const record_error& error) {
          failed_.add(row, error.what());
        }
      }
    }
  }

  [[gnu::noinline]] bool has_live(const vector& selected) {
    bool found = false;
    for_each_live(selected, [&](std::size_t /*row*/) { found = true; });
    return found;
  }

  [[gnu::noinline]] void fail_live(const vector& selected, const record_error& error) {
    for_each_live(selected, [&](std::size_t row) { failed_.add(row, error.what()); });
  }

  /// For an operator whose operands are constants.
  [[gnu::always_inline]] vector once(const vector& selected, const auto& result) {
    if (!(failed_.all.empty() ? selects_any(selected, size_) : has_live(selected))) return {};
    try {
      return {.constant = result()};
    } catch (const record_error& error) {
      fail_live(selected, error);
      return {};
    }
  }

  /// Gives bare numbers if the results are all integers or all floats.
  [[gnu::noinline]] vector each_row(const vector& selected, const auto& result_at) {
    vector results = spread({}, size_);
    value* const cells = results.own_cells<value>();
    bool are_integers = true;
    bool are_floats = true;
    for_each_live(selected, [&](std::size_t row) {
      if (scope_.memory.bytes() > scope_.most_bytes) throw too_much_memory{};
      const value result = result_at(row);
      are_integers &= result.type() == value::kind::integer;
      are_floats &= result.is_float();
      cells[row] = result;
    });
    if (!are_integers && !are_floats) return results;
    return unboxed(results, are_integers ? kind::integer : kind::real, size_);
  }

  [[gnu::noinline]] vector test_each_row(const vector& selected, const auto& result_at) {
    vector results = writable_truths({}, size_);
    for_each_live(selected, [&, cells = results.own_cells<truth>()](std::size_t row) {
      cells[row] = truth_of(result_at(row));
    });
    return results;
  }

  bool folds(const auto&... operands) const {
    return scope_.folds_constants && (operands.is_constant() && ...);
  }

  [[gnu::always_inline]] vector apply(const vector& selected, const auto& scalar, const auto&... operands) {
    if (folds(operands...)) return once(selected, [&] { return scalar(operands.constant...); });
    return each_row(selected, [&]([[maybe_unused]] std::size_t row) { return scalar(operands[row]...); });
  }

  /// The same for an operator that gives a condition, and needs no memory.
  [[gnu::always_inline]] vector test(const vector& selected, const auto& scalar, const auto&... operands) {
    if ((operands.is_constant() && ...)) return once(selected, [&] { return scalar(operands.constant...); });
    return test_each_row(selected, [&](std::size_t row) { return scalar(operands[row]...); });
  }

  // Operators that need all their operands.

  [[gnu::noinline]] vector binary(const term& node, const vector& selected, const auto& scalar) {
    const vector left = evaluate(node.operands[0], selected);
    return apply(selected, scalar, left, evaluate(node.operands[1], selected));
  }

  template <value (*Scalar)(value, value, arena*)>
  [[gnu::noinline]] vector calculate(const term& node, const vector& selected) {
    vector left = evaluate(node.operands[0], selected);
    vector right = evaluate(node.operands[1], selected);
    if (!folds(left, right)) {
      if (auto typed = arithmetic(node.form, left, right, size_)) return std::move(*typed);
    }
    return apply(
        selected, [this](value a, value b) { return Scalar(a, b, &scope_.memory); }, left, right);
  }

  [[gnu::noinline]] vector change_sign(const term& node, const vector& selected) {
    vector operand = evaluate(node.operands[0], selected);
    if (auto typed = minus(operand, size_)) return std::move(*typed);
    return apply(
        selected, [this](value each) { return operators::minus(each, &scope_.memory); }, operand);
  }

  [[gnu::noinline]] vector cast(const term& node, const vector& selected) {
    return apply(
        selected, [&](value each) { return apply_cast(node, each, scope_.memory); },
        evaluate(node.operands[0], selected));
  }

  template <class Relation>
  vector compare(form relation, vector& left, const term& other, const vector& selected) {
    vector right = evaluate(other, selected);
    if (!left.is_constant() || !right.is_constant()) {
      if (auto typed = comparison(relation, left, right, size_)) return std::move(*typed);
    }
    return test(
        selected, [](value a, value b) { return operators::related<Relation>(a, b); }, left, right);
  }

  template <class Relation>
  [[gnu::noinline]] vector relation(const term& node, const vector& selected) {
    vector left = evaluate(node.operands[0], selected);
    return compare<Relation>(node.form, left, node.operands[1], selected);
  }

  vector condition(const term& node, const vector& selected) {
    vector results = evaluate(node, selected);
    if (results.type == kind::truth) return results;
    const auto checked = [](value each) {
      operators::truth(each);
      return each;
    };
    return test(selected, checked, results);
  }

  vector nulls(const vector& operand, const vector& selected) {
    if (operand.is_constant()) return {.constant = value::boolean(operand.constant.is_null())};
    if (operand.type == kind::truth) return translate(operand, {no, yes, no}, size_);
    if (operand.type != kind::variant) return {.constant = value::boolean(false)};
    return test_each_row(selected, [&](std::size_t row) { return value::boolean(operand[row].is_null()); });
  }

  // Operators that select the rows for each operand.

  /// The selected rows where a condition is not `excluded`.
  vector without(vector selected, const vector& tested, truth excluded) const {
    truth_table kept{yes, yes, yes};
    kept[excluded] = no;
    return connect(no, std::move(selected), translate(tested, kept, size_), size_);
  }

  /// Three-valued AND or OR, which stops for each row at the first condition that is `decisive`. One that
  /// fails counts only if none is, so that their order cannot change the answer.
  vector connect_all(truth decisive, std::size_t count, const vector& selected, const auto& condition_at) {
    vector results{.constant = value::boolean(decisive == no)};
    vector open = selected.view();
    failure_list pending;
    for (std::size_t index = 0; index < count && selects_any(open, size_); ++index) {
      const std::size_t earlier_failures = failed_.all.size();
      vector next = condition_at(index, open);
      if (failed_.all.size() > earlier_failures) next = postpone(earlier_failures, next, pending);
      if (next.is_constant() && truth_of(next.constant) == decisive)
        return {.constant = value::boolean(decisive == yes)};
      if (next.is_constant() && !next.constant.is_null()) continue;
      if (index + 1 < count) open = without(std::move(open), next, decisive);
      results = connect(decisive, std::move(results), std::move(next), size_);
    }
    for (auto& [row, reason] : pending.all) {
      if (truth_of(results[row]) != decisive) failed_.add(row, std::move(reason));
    }
    return results;
  }

  /// Moves the failures from `first` on to `pending`. Their rows are live again, and their truth is unknown.
  [[gnu::noinline]] vector postpone(std::size_t first, const vector& tested, failure_list& pending) {
    vector results = writable_truths(tested, size_);
    for (auto& [row, reason] : std::span(failed_.all).subspan(first)) {
      results.own_cells<truth>()[row] = unknown;
      failed_.bits[row / 64] &= ~(std::uint64_t{1} << row % 64);
      pending.add(row, std::move(reason));
    }
    failed_.all.resize(first);
    return results;
  }

  [[gnu::noinline]] vector connect_operands(const term& node, const vector& selected) {
    return connect_all(
        node.form == form::disjunction ? yes : no, node.operands.size(), selected,
        [&](std::size_t index, const vector& open) { return condition(node.operands[index], open); });
  }

  [[gnu::noinline]] vector between(const term& node, const vector& selected) {
    vector subject = evaluate(node.operands[0], selected);
    return connect_all(no, 2, selected, [&](std::size_t index, const vector& open) {
      return index == 0
                 ? compare<std::greater_equal<>>(form::greater_or_equal, subject, node.operands[1], open)
                 : compare<std::less_equal<>>(form::less_or_equal, subject, node.operands[2], open);
    });
  }

  [[gnu::noinline]] vector membership(const term& node, const vector& selected) {
    // Past this, a search for each row is quicker than a typed kernel for each candidate.
    constexpr std::size_t most_candidates = 16;
    vector subject = evaluate(node.operands[0], selected);
    const std::size_t count = node.operands.size() - 1;
    const bool is_typed = subject.type == kind::integer || subject.type == kind::real;
    if (node.sorted && !(is_typed && count <= most_candidates && (*node.sorted)[1].empty()))
      return test(
          selected, [&](value each) { return is_listed(node, each); }, subject);
    const vector missing = nulls(subject, selected);
    vector results = connect_all(
        yes, count, without(selected.view(), missing, yes), [&](std::size_t index, const vector& open) {
          return compare<std::equal_to<>>(form::equal, subject, node.operands[index + 1], open);
        });
    return choose(missing, {}, std::move(results), size_);
  }

  [[gnu::noinline]] vector choice(const term& node, const vector& selected) {
    const bool has_subject = node.form == form::simple_case;
    vector subject = has_subject ? evaluate(node.operands[0], selected) : vector{};
    vector open = selected.view();
    std::optional<vector> results;
    const auto take = [&](const term& branch, const vector& rows) {
      if (!selects_any(rows, size_)) return;
      vector taken = evaluate(branch, rows);
      results = results ? choose(rows, std::move(taken), std::move(*results), size_) : std::move(taken);
    };
    for (std::size_t when = has_subject ? 1 : 0; when + 1 < node.operands.size() && selects_any(open, size_);
         when += 2) {
      const vector tested = has_subject
                                ? compare<std::equal_to<>>(form::equal, subject, node.operands[when], open)
                                : condition(node.operands[when], open);
      if (tested.is_constant() && truth_of(tested.constant) != yes) continue;
      if (tested.is_constant() && !results) return evaluate(node.operands[when + 1], open);
      take(node.operands[when + 1], connect(no, open.view(), tested.view(), size_));
      open = without(std::move(open), tested, yes);
    }
    if (!results) return evaluate(node.operands.back(), open);
    take(node.operands.back(), open);
    return std::move(*results);
  }

  [[gnu::noinline]] vector coalesce(const term& node, const vector& selected) {
    vector results = evaluate(node.operands[0], selected);
    vector open = selected.view();
    for (const term& operand : std::span(node.operands).subspan(1)) {
      vector missing = nulls(results, open);
      open = connect(no, std::move(open), std::move(missing), size_);
      if (!selects_any(open, size_)) break;
      results = choose(open, evaluate(operand, open), std::move(results), size_);
    }
    return results;
  }

  [[gnu::noinline]] vector call(const term& node, const vector& selected) {
    const function& called = *node.called;
    const std::size_t count = node.operands.size();
    std::array<value, 4> few;
    // For each row, room for its arguments if they are many.
    const vector lists = count <= few.size()
                             ? vector{.constant = value::array({few.data(), count})}
                             : apply(selected, [&] { return value::array(scope_.memory.new_values(count)); });
    boost::container::small_vector<vector, 4> operands;
    vector open = selected.view();
    for (const term& operand : node.operands) {
      const vector& added = operands.emplace_back(evaluate(operand, open));
      if (called.takes_nulls || operands.size() == count) continue;
      const vector missing = nulls(added, open);
      if (selects_any(missing, size_)) open = without(std::move(open), missing, yes);
    }
    const auto result_at = [&](std::size_t row) {
      auto* const arguments = const_cast<value*>(lists[row].as_array().data());
      for (std::size_t index = 0; index < count; ++index) {
        arguments[index] = operands[index][row];
        if (arguments[index].is_null() && !called.takes_nulls) return value{};
      }
      return called.apply({called.name, {arguments, count}, scope_.memory, node.prepared.get()});
    };
    if (folds(lists) && std::ranges::all_of(operands, &vector::is_constant))
      return once(selected, [&] { return result_at(0); });
    return each_row(selected, result_at);
  }

  const vector_scope& scope_;
  const std::size_t size_;
  /// For a single record, in place of vector_scope::slots.
  const value* const cells_;
  const std::int32_t* const cell_of_slot_;
  failure_list failed_;
};

}  // namespace
}  // namespace meander::kernels

namespace meander {

std::optional<vector_results> evaluate_vector(const term& root, const vector_scope& scope) try {
  kernels::vector_walk walk(scope);
  vector_results results{walk.run(root), std::move(walk.failures())};
  std::ranges::sort(results.failures, {}, &step_output::rejection::of);
  return results;
} catch (const kernels::too_much_memory&) {
  return std::nullopt;
}

value evaluate_record(const term& root, const value* cells, const std::int32_t* cell_of_slot, arena& memory) {
  const vector_scope scope{1, {}, memory};
  kernels::vector_walk walk(scope, cells, cell_of_slot);
  const value result = walk.run(root)[0];
  if (!walk.failures().empty()) throw record_error(walk.failures().front().reason);
  return result;
}

}  // namespace meander
