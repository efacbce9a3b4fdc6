#include "actors/data/expression/blocks.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "actors/data/expression/operators.hpp"

namespace meander {
namespace {

using block_kernel = void (*)(const syntax::node& node, const row_block& rows, std::span<value> results);

/// An operand's results, one for each of its operator's.
struct operand_column : std::array<value, block_rows> {
  operand_column(const syntax::node& operand, const row_block& rows, std::size_t count) {
    evaluate_block(operand, rows, {data(), count});
  }
};

void fill_literal(const syntax::node& node, const row_block& /*rows*/, std::span<value> results) {
  std::ranges::fill(results, node.constant);
}

void gather_field(const syntax::node& node, const row_block& rows, std::span<value> results) {
  const std::int32_t cell = rows.cell_of_slot[find_field(rows.slots, node.name).value()];
  for (std::size_t row = 0; row < results.size(); ++row)
    results[row] = cell < 0 ? value{} : rows.cells[row * rows.width + static_cast<std::size_t>(cell)];
}

template <value (*apply)(value)>
void map_operand(const syntax::node& node, const row_block& rows, std::span<value> results) {
  evaluate_block(node.operands[0], rows, results);
  for (value& result : results) result = apply(result);
}

template <value (*apply)(value, value)>
[[gnu::flatten]] void fold_operands(const syntax::node& node, const row_block& rows,
                                    std::span<value> results) {
  evaluate_block(node.operands[0], rows, results);
  for (const syntax::node& operand : std::span(node.operands).subspan(1)) {
    if (operand.form == syntax::form::literal) {
      const value right = operand.constant;
      for (value& result : results) result = apply(result, right);
    } else {
      const operand_column right(operand, rows, results.size());
      for (std::size_t row = 0; row < results.size(); ++row) results[row] = apply(results[row], right[row]);
    }
  }
}

/// Three-valued OR if `Decisive`, and otherwise AND.
template <bool Decisive>
value connect_two(value left, value right) {
  const auto first = operators::truth(left);
  const auto second = operators::truth(right);
  if (first == Decisive || second == Decisive) return value::boolean(Decisive);
  return first && second ? value::boolean(!Decisive) : value{};
}

value test_null(value operand) {
  return value::boolean(operand.is_null());
}

/// Goes from the last branch to the first, so that the first that applies is what remains.
void choose_branches(const syntax::node& node, const row_block& rows, std::span<value> results) {
  evaluate_block(node.operands.back(), rows, results);
  for (std::size_t end = node.operands.size() - 1; end >= 2; end -= 2) {
    const operand_column tested(node.operands[end - 2], rows, results.size());
    const operand_column chosen(node.operands[end - 1], rows, results.size());
    for (std::size_t row = 0; row < results.size(); ++row) {
      // An index in place of a branch, since which way a row goes is often as good as random.
      const std::array<const value*, 2> either{&results[row], &chosen[row]};
      results[row] = *either[operators::truth(tested[row]) == true ? 1 : 0];
    }
  }
}

/// Null for a form that is evaluated only row by row.
block_kernel kernel_for(syntax::form which) {
  using enum syntax::form;
  using operators::related;
  switch (which) {
    case literal:
      return fill_literal;
    case field:
      return gather_field;
    case negation:
      return map_operand<operators::negate>;
    case minus:
      return map_operand<operators::minus>;
    case is_null:
      return map_operand<test_null>;
    case conjunction:
      return fold_operands<connect_two<false>>;
    case disjunction:
      return fold_operands<connect_two<true>>;
    case equal:
      return fold_operands<related<std::equal_to<>>>;
    case not_equal:
      return fold_operands<related<std::not_equal_to<>>>;
    case less:
      return fold_operands<related<std::less<>>>;
    case less_or_equal:
      return fold_operands<related<std::less_equal<>>>;
    case greater:
      return fold_operands<related<std::greater<>>>;
    case greater_or_equal:
      return fold_operands<related<std::greater_equal<>>>;
    case add:
      return fold_operands<operators::add>;
    case subtract:
      return fold_operands<operators::subtract>;
    case multiply:
      return fold_operands<operators::multiply>;
    case divide:
      return fold_operands<operators::divide>;
    case remainder:
      return fold_operands<operators::remainder>;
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
  return kernel_for(node.form) != nullptr && node.operands.size() <= most_operands &&
         std::ranges::all_of(node.operands, fits_blocks);
}

void evaluate_block(const syntax::node& node, const row_block& rows, std::span<value> results) {
  kernel_for(node.form)(node, rows, results);
}

}  // namespace meander
