#include "actors/engine/expr/vector_walk.hpp"

#include <algorithm>
#include <memory>

#include "actors/engine/expr/kernels.hpp"

namespace meander {
namespace {

class vector_walk {
 public:
  using vector = kernels::vector;

  vector_walk(const expression_program& program, std::span<const detail::column> inputs)
      : program_(program), inputs_(inputs), slots_(inputs.size()) {}

  /// Calls `take(first_row, results)` for each vector. Returns false if either throws `record_error`.
  bool run(std::size_t rows, const auto& take) try {
    for (std::size_t first = 0; first < rows; first += size_) {
      size_ = std::min(kernels::vector_rows, rows - first);
      for (std::size_t slot = 0; slot < slots_.size(); ++slot)
        slots_[slot] = load(inputs_[slot], first, at(slot));
      take(first, evaluate(program_.tree.root, slots_.size()));
    }
    return true;
  } catch (const record_error&) {
    return false;
  }

 private:
  using enum syntax::form;

  /// The slots have the first buffers, and the rest are a stack.
  kernels::buffer& at(std::size_t level) {
    while (buffers_.size() <= level) buffers_.push_back(std::make_unique_for_overwrite<kernels::buffer>());
    return *buffers_[level];
  }

  vector load(const detail::column& input, std::size_t first, kernels::buffer& home) const {
    using kind = detail::column::kind;
    if (input.is_all(kind::integer))
      return kernels::of_integers({input.data<std::int64_t>() + first, size_}, home);
    if (input.is_all(kind::real)) return {vector::kind::real, input.data<double>() + first, size_, &home};
    if (input.type() == kind::variant)
      return {vector::kind::variant, input.data<value>() + first, size_, &home};
    return kernels::of_values(size_, home, [&](std::size_t row) { return input[first + row]; });
  }

  /// Uses the buffers from `level` up, and leaves only that one in use.
  vector evaluate(const syntax::node& node, std::size_t level) {
    switch (node.form) {
      case literal:
        return kernels::constant(node.constant, size_, at(level));
      case field:
        return slots_[find_field(program_.slots, node.name).value()];
      case negation:
      case minus:
      case is_null:
      case is_true:
      case is_false:
        return kernels::unary(node.form, evaluate(node.operands[0], level), at(level));
      case between:
      case in:
        return test_subject(node, level);
      case searched_case:
      case simple_case:
        return choose_branches(node, level);
      case coalesce:
        return fill_nulls(node, level);
      default:
        return fold_operands(node, level);
    }
  }

  vector fold_operands(const syntax::node& node, std::size_t level) {
    vector results = evaluate(node.operands[0], level);
    for (const syntax::node& operand : std::span(node.operands).subspan(1)) {
      const bool by_positive = (node.form == divide || node.form == remainder) && operand.form == literal &&
                               operand.constant.type() == value::kind::integer &&
                               operand.constant.as_integer() > 0;
      results =
          by_positive && results.type == vector::kind::integer
              ? kernels::divide_by_positive(node.form, results, operand.constant.as_integer(), at(level))
              : kernels::binary(node.form, results, evaluate(operand, level + 1), at(level));
    }
    return results;
  }

  vector test_subject(const syntax::node& node, std::size_t level) {
    const bool is_range = node.form == between;
    const vector subject = evaluate(node.operands[0], level + 1);
    const auto test = [&](std::size_t index, syntax::form relation, std::size_t into) {
      return kernels::binary(relation, subject, evaluate(node.operands[index], level + 2), at(into));
    };
    vector results = test(1, is_range ? greater_or_equal : equal, level);
    for (std::size_t index = 2; index < node.operands.size(); ++index) {
      const vector next = test(index, is_range ? less_or_equal : equal, level + 2);
      results = kernels::binary(is_range ? conjunction : disjunction, results, next, at(level));
    }
    return results;
  }

  /// Goes from the last branch to the first, so that the first that applies is what remains.
  vector choose_branches(const syntax::node& node, std::size_t level) {
    const bool has_subject = node.form == simple_case;
    vector results = evaluate(node.operands.back(), level);
    const vector subject = has_subject ? evaluate(node.operands[0], level + 1) : vector{};
    const std::size_t free = level + (has_subject ? 2 : 1);
    for (std::size_t end = node.operands.size() - 1; end >= 2; end -= 2) {
      vector tested = evaluate(node.operands[end - 2], free);
      if (has_subject) tested = kernels::binary(equal, subject, tested, at(free));
      if (tested.type != vector::kind::boolean) tested = kernels::unary(is_true, tested, at(free));
      results = kernels::choose(tested, evaluate(node.operands[end - 1], free + 1), results, at(level));
    }
    return results;
  }

  vector fill_nulls(const syntax::node& node, std::size_t level) {
    vector results = evaluate(node.operands[0], level);
    for (const syntax::node& operand : std::span(node.operands).subspan(1)) {
      if (results.type != vector::kind::variant) break;
      const vector missing = kernels::unary(is_null, results, at(level + 1));
      results = kernels::choose(missing, evaluate(operand, level + 2), results, at(level));
    }
    return results;
  }

  const expression_program& program_;
  std::span<const detail::column> inputs_;
  std::vector<vector> slots_;
  std::vector<std::unique_ptr<kernels::buffer>> buffers_;
  std::size_t size_ = 0;
};

}  // namespace

bool fits_vectors(const syntax::node& node) {
  using enum syntax::form;
  // Past this, stopping at the operand that decides saves more than a vector does.
  constexpr std::size_t most_operands = 16;
  // Each level takes up to three buffers.
  constexpr std::size_t greatest_height = 64;
  constexpr std::array without_kernel{subscript, concatenate, like, cast, try_cast, call};
  return std::ranges::count(without_kernel, node.form) == 0 && node.operands.size() <= most_operands &&
         node.height <= greatest_height && std::ranges::all_of(node.operands, fits_vectors);
}

std::optional<detail::column> evaluate_vectors(const expression_program& program,
                                               std::span<const detail::column> inputs, std::size_t rows) {
  detail::column_builder all(rows);
  const auto take = [&](std::size_t /*first*/, const kernels::vector& results) {
    if (results.type == kernels::vector::kind::integer) return all.append({results.integers(), results.size});
    if (results.type == kernels::vector::kind::real) return all.append({results.reals(), results.size});
    for (const value each : std::span(results.values(), results.size)) all.append(each);
  };
  if (!program.fits_vectors || !vector_walk(program, inputs).run(rows, take)) return std::nullopt;
  return std::move(all).finish();
}

std::optional<std::vector<std::uint32_t>> match_vectors(const expression_program& program,
                                                        std::span<const detail::column> inputs,
                                                        std::size_t rows) {
  std::vector<std::uint32_t> matching;
  const auto take = [&](std::size_t first, kernels::vector results) {
    if (results.type != kernels::vector::kind::boolean)
      results = kernels::unary(syntax::form::is_true, results, *results.home);
    std::array<std::uint32_t, kernels::vector_rows> found;
    const std::int64_t* const truths = results.integers();
    std::int64_t count = 0;
#pragma GCC unroll 4
    for (std::size_t row = 0; row < results.size; ++row) {
      found[count] = static_cast<std::uint32_t>(first + row);
      count += truths[row];
    }
    matching.insert(matching.end(), found.begin(), found.begin() + count);
  };
  if (!program.fits_vectors || !vector_walk(program, inputs).run(rows, take)) return std::nullopt;
  return matching;
}

}  // namespace meander
