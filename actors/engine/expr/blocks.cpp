#include "actors/engine/expr/blocks.hpp"

#include <libdivide.h>

#include <algorithm>
#include <array>
#include <functional>

#include "actors/engine/expr/column.hpp"
#include "actors/engine/expr/operators.hpp"
#include "storage/base/result.hpp"

namespace meander {
namespace {

using kind = value::kind;
using block_kernel = void (*)(const syntax::node& node, const row_block& rows, column& results);

block_kernel kernel_for(syntax::form which);

void evaluate_column(const syntax::node& node, const row_block& rows, column& results) {
  kernel_for(node.form)(node, rows, results);
}

/// No user sees this: the rows are then evaluated one by one, which names the cause.
[[noreturn]] void give_up() {
  throw record_error("a row of the block has no result");
}

// An operator has `apply` for any values. For two bare operands of the kind `takes` it has `on_bare`, which
// gives a bare result of the kind `gives`.

/// A block has no memory, so a result that is a long decimal sends it row by row.
template <value (*Apply)(value, value, arena*)>
struct on_integers {
  static value apply(value left, value right) { return Apply(left, right, nullptr); }
  static constexpr kind takes = kind::integer;
  static constexpr kind gives = kind::integer;
};

struct addition : on_integers<operators::add> {
  static std::int64_t on_bare(std::int64_t left, std::int64_t right) {
    if (__builtin_add_overflow(left, right, &left)) give_up();
    return left;
  }
};

struct subtraction : on_integers<operators::subtract> {
  static std::int64_t on_bare(std::int64_t left, std::int64_t right) {
    if (__builtin_sub_overflow(left, right, &left)) give_up();
    return left;
  }
};

struct multiplication : on_integers<operators::multiply> {
  static std::int64_t on_bare(std::int64_t left, std::int64_t right) {
    if (__builtin_mul_overflow(left, right, &left)) give_up();
    return left;
  }
};

template <value (*Apply)(value, value, arena*), bool KeepsRemainder>
struct division : on_integers<Apply> {
  static std::int64_t on_bare(std::int64_t left, std::int64_t right) {
    return Apply(value::integer(left), value::integer(right), nullptr).as_integer();
  }
  /// Multiplies by the reciprocal, which is several times quicker than dividing.
  static void by_positive(std::span<std::int64_t> numbers, std::int64_t divisor) {
    const libdivide::divider<std::int64_t> reciprocal(divisor);
#pragma GCC unroll 4
    for (std::int64_t& number : numbers) {
      const std::int64_t quotient = reciprocal.divide(number);
      number = KeepsRemainder ? number - quotient * divisor : quotient;
    }
  }
};

template <class Relation>
struct comparison {
  static constexpr kind takes = kind::integer;
  static constexpr kind gives = kind::boolean;
  static constexpr auto apply = operators::related<Relation>;
  static std::int64_t on_bare(std::int64_t left, std::int64_t right) { return Relation{}(left, right); }
};

/// Three-valued OR if `Decisive`, and otherwise AND.
template <bool Decisive>
struct connection {
  static constexpr kind takes = kind::boolean;
  static constexpr kind gives = kind::boolean;
  static value apply(value left, value right) {
    const auto first = operators::truth(left);
    const auto second = operators::truth(right);
    if (first == Decisive || second == Decisive) return value::boolean(Decisive);
    return first && second ? value::boolean(!Decisive) : value{};
  }
  static std::int64_t on_bare(std::int64_t left, std::int64_t right) {
    return Decisive ? left | right : left & right;
  }
};

template <class Operator>
[[gnu::flatten]] void combine_with_literal(column& results, value right) {
  if (!results.is_bare(Operator::takes) || right.type() != Operator::takes) {
    for (value& result : results.box()) result = Operator::apply(result, right);
    return;
  }
  const auto numbers = results.make_bare(Operator::gives);
  if constexpr (requires { Operator::by_positive; }) {
    if (right.as_integer() > 0) return Operator::by_positive(numbers, right.as_integer());
  }
#pragma GCC unroll 4
  for (std::int64_t& number : numbers) number = Operator::on_bare(number, right.as_integer());
}

template <class Operator>
[[gnu::flatten]] void combine(column& results, column& right) {
  if (results.is_bare(Operator::takes) && right.is_bare(Operator::takes)) {
    const std::int64_t* other = right.numbers().data();
#pragma GCC unroll 4
    for (std::int64_t& number : results.make_bare(Operator::gives))
      number = Operator::on_bare(number, *other++);
  } else {
    const value* other = right.box().data();
    for (value& result : results.box()) result = Operator::apply(result, *other++);
  }
}

template <class Operator>
void fold_operands(const syntax::node& node, const row_block& rows, column& results) {
  evaluate_column(node.operands[0], rows, results);
  for (const syntax::node& operand : std::span(node.operands).subspan(1)) {
    if (operand.form == syntax::form::literal) {
      combine_with_literal<Operator>(results, operand.constant);
    } else {
      column right(rows.count);
      evaluate_column(operand, rows, right);
      combine<Operator>(results, right);
    }
  }
}

void fill_literal(const syntax::node& node, const row_block& /*rows*/, column& results) {
  if (node.constant.type() == kind::integer) {
    std::ranges::fill(results.make_bare(kind::integer), node.constant.as_integer());
  } else {
    std::ranges::fill(results.make_boxed(), node.constant);
  }
}

bool gather_integers(const value* cell, std::size_t width, column& results) {
  std::size_t at = 0;
#pragma GCC unroll 4
  for (std::int64_t& number : results.make_bare(kind::integer)) {
    if (cell[at].type() != kind::integer) return false;
    number = cell[at].as_integer();
    at += width;
  }
  return true;
}

void gather_field(const syntax::node& node, const row_block& rows, column& results) {
  const std::int32_t cell = rows.cell_of_slot[find_field(rows.slots, node.name).value()];
  if (cell >= 0 && gather_integers(rows.cells + cell, rows.width, results)) return;
  const auto values = results.make_boxed();
  for (std::size_t row = 0; cell >= 0 && row < values.size(); ++row)
    values[row] = rows.cells[row * rows.width + static_cast<std::size_t>(cell)];
}

template <value (*apply)(value)>
void map_operand(const syntax::node& node, const row_block& rows, column& results) {
  evaluate_column(node.operands[0], rows, results);
  for (value& result : results.box()) result = apply(result);
}

value change_sign(value operand) {
  return operators::minus(operand, nullptr);
}

value test_null(value operand) {
  return value::boolean(operand.is_null());
}

/// An index stands in place of a branch, since which way a row goes is often as good as random.
template <class Cell>
void replace_where(std::span<const std::int64_t> truths, std::span<Cell> results, std::span<Cell> chosen) {
  for (std::size_t row = 0; row < results.size(); ++row) {
    const std::array<const Cell*, 2> either{results.data(), chosen.data()};
    results[row] = either[static_cast<std::size_t>(truths[row])][row];
  }
}

/// Goes from the last branch to the first, so that the first that applies is what remains.
void choose_branches(const syntax::node& node, const row_block& rows, column& results) {
  evaluate_column(node.operands.back(), rows, results);
  column tested(results.size());
  column chosen(results.size());
  for (std::size_t end = node.operands.size() - 1; end >= 2; end -= 2) {
    evaluate_column(node.operands[end - 2], rows, tested);
    evaluate_column(node.operands[end - 1], rows, chosen);
    if (!tested.is_bare(kind::boolean)) {
      std::ranges::transform(tested.box(), tested.numbers().begin(),
                             [](value condition) { return operators::truth(condition) == true; });
    }
    if (results.is_bare_like(chosen)) {
      replace_where(tested.numbers(), results.numbers(), chosen.numbers());
    } else {
      replace_where(tested.numbers(), results.box(), chosen.box());
    }
  }
}

/// Null for a form that is evaluated only row by row.
block_kernel kernel_for(syntax::form which) {
  using enum syntax::form;
  switch (which) {
    case literal:
      return fill_literal;
    case field:
      return gather_field;
    case negation:
      return map_operand<operators::negate>;
    case minus:
      return map_operand<change_sign>;
    case is_null:
      return map_operand<test_null>;
    case conjunction:
      return fold_operands<connection<false>>;
    case disjunction:
      return fold_operands<connection<true>>;
    case equal:
      return fold_operands<comparison<std::equal_to<>>>;
    case not_equal:
      return fold_operands<comparison<std::not_equal_to<>>>;
    case less:
      return fold_operands<comparison<std::less<>>>;
    case less_or_equal:
      return fold_operands<comparison<std::less_equal<>>>;
    case greater:
      return fold_operands<comparison<std::greater<>>>;
    case greater_or_equal:
      return fold_operands<comparison<std::greater_equal<>>>;
    case add:
      return fold_operands<addition>;
    case subtract:
      return fold_operands<subtraction>;
    case multiply:
      return fold_operands<multiplication>;
    case divide:
      return fold_operands<division<operators::divide, false>>;
    case remainder:
      return fold_operands<division<operators::remainder, true>>;
    case searched_case:
      return choose_branches;
    default:
      return nullptr;
  }
}

}  // namespace

bool fits_blocks(const syntax::node& node) {
  // Past this, stopping at the operand that decides saves more than a block does.
  constexpr std::size_t most_operands = 8;
  // Each level keeps up to two columns on the stack.
  constexpr std::size_t greatest_height = 32;
  return kernel_for(node.form) != nullptr && node.operands.size() <= most_operands &&
         node.height <= greatest_height && std::ranges::all_of(node.operands, fits_blocks);
}

void evaluate_block(const syntax::node& node, const row_block& rows, value* results, std::size_t stride) {
  invariant(rows.count <= evaluator::block_rows, "a block's rows fit a column");
  column computed(rows.count);
  evaluate_column(node, rows, computed);
  computed.copy_to(results, stride);
}

}  // namespace meander
