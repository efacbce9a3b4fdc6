#include "actors/engine/expr/kernels.hpp"

#include <libdivide.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <functional>
#include <type_traits>

#include "actors/engine/expr/simd.hpp"

namespace meander::kernels {
namespace {

using kind = vector::kind;
using syntax::form;

template <class Cell>
vector filled(std::size_t size, auto cell_at) {
  vector made = vector::blank(std::is_same_v<Cell, truth>    ? kind::truth
                              : std::is_same_v<Cell, double> ? kind::real
                                                             : kind::integer);
  simd::fill(made.own_cells<Cell>(), size, cell_at);
  return made;
}

struct bounds {
  std::int64_t least;
  std::int64_t most;
};

vector integers_within(bounds range, std::size_t size, auto integer_at) {
  vector made = filled<std::int64_t>(size, integer_at);
  made.least = range.least;
  made.most = range.most;
  return made;
}

/// The kind that it has once it is spread.
kind kind_of_cells(const vector& operand) {
  if (!operand.is_constant()) return operand.type;
  if (operand.constant.is_float()) return kind::real;
  const value::kind type = operand.constant.type();
  return type == value::kind::integer   ? kind::integer
         : type == value::kind::boolean ? kind::truth
                                        : kind::variant;
}

bool is_integers(const vector& operand) {
  return kind_of_cells(operand) == kind::integer;
}

bool is_numbers(const vector& operand) {
  return is_integers(operand) || kind_of_cells(operand) == kind::real;
}

bool is_truths(const vector& operand) {
  return kind_of_cells(operand) == kind::truth || (operand.is_constant() && operand.constant.is_null());
}

bounds bounds_of(const vector& integers) {
  if (!integers.is_constant()) return {integers.least, integers.most};
  return {integers.constant.as_integer(), integers.constant.as_integer()};
}

/// Costs a pass, so it is done only where the known bounds prove too little.
void tighten(vector& integers, std::size_t size) {
  if (integers.is_constant()) return;
  const bounds found = simd::run([each = integers.cells<std::int64_t>(), size] {
    std::int64_t least = INT64_MAX;
    std::int64_t most = INT64_MIN;
#pragma omp simd reduction(min : least) reduction(max : most)
    for (std::size_t row = 0; row < size; ++row) {
      least = each[row] < least ? each[row] : least;
      most = each[row] > most ? each[row] : most;
    }
    return bounds{least, most};
  });
  integers.least = found.least;
  integers.most = found.most;
}

vector as_reals(const vector& numbers, std::size_t size) {
  if (numbers.is_constant()) return {.constant = value::real(numbers.constant.as_number())};
  if (numbers.type == kind::real) return numbers.view();
  return filled<double>(size, [each = numbers.cells<std::int64_t>()](std::size_t row) {
    return static_cast<double>(each[row]);
  });
}

/// A constant on the right, as most are, stays in a register.
template <class Result, class Cell>
vector combined(const vector& left, const vector& right, std::size_t size, auto apply) {
  const vector first = spread(left.view(), size);
  const Cell* const a = first.cells<Cell>();
  if (!right.is_constant()) {
    return filled<Result>(size,
                          [=, b = right.cells<Cell>()](std::size_t row) { return apply(a[row], b[row]); });
  }
  const Cell b = std::is_same_v<Cell, double> ? static_cast<Cell>(right.constant.as_real())
                                              : static_cast<Cell>(right.constant.as_integer());
  return filled<Result>(size, [=](std::size_t row) { return apply(a[row], b); });
}

template <class Operation>
std::optional<bounds> bounds_of_results(bounds left, bounds right) {
  const auto corner = [](__int128_t one, __int128_t other) { return Operation{}(one, other); };
  const auto [least, most] = std::minmax({corner(left.least, right.least), corner(left.least, right.most),
                                          corner(left.most, right.least), corner(left.most, right.most)});
  if (least < INT64_MIN || most > INT64_MAX) return std::nullopt;
  return bounds{static_cast<std::int64_t>(least), static_cast<std::int64_t>(most)};
}

template <class Operation>
std::optional<vector> on_integers(vector& left, vector& right, std::size_t size) {
  auto range = bounds_of_results<Operation>(bounds_of(left), bounds_of(right));
  if (!range) {
    tighten(left, size);
    tighten(right, size);
    range = bounds_of_results<Operation>(bounds_of(left), bounds_of(right));
  }
  if (!range) return std::nullopt;
  const bool swaps = left.is_constant() && !std::is_same_v<Operation, std::minus<>>;
  vector results =
      combined<std::int64_t, std::int64_t>(swaps ? right : left, swaps ? left : right, size, Operation{});
  results.least = range->least;
  results.most = range->most;
  return results;
}

template <class Operation>
std::optional<vector> on_reals(const vector& left, const vector& right, std::size_t size) {
  vector results = combined<double, double>(as_reals(left, size), as_reals(right, size), size, Operation{});
  const auto is_infinite = [each = results.cells<double>()](std::size_t row) {
    return !(std::abs(each[row]) <= DBL_MAX);
  };
  return simd::any(size, is_infinite) ? std::nullopt : std::optional(std::move(results));
}

struct quotient_and_remainder {
  std::int64_t quotient;
  std::int64_t remainder;
};

// No processor divides integers in SIMD, so these go through floats. They take no negative number.

/// Requires that both are below 2^50. Adding a half puts the exact quotient 0.5 / divisor or more from any
/// integer, and the two roundings move it by about half of that at most.
quotient_and_remainder divide_small(std::int64_t number, std::int64_t divisor, double reciprocal) {
  const auto quotient = static_cast<std::int64_t>((static_cast<double>(number) + 0.5) * reciprocal);
  return {quotient, number - quotient * divisor};
}

/// Four roundings leave an estimate within a factor of 1 + 2^-51, so one below 2^50 is at most 1 off.
/// Requires such a quotient, and a divisor below 2^62.
quotient_and_remainder divide_by_estimate(std::int64_t number, std::int64_t divisor, double reciprocal) {
  const auto estimate = static_cast<std::int64_t>(static_cast<double>(number) * reciprocal);
  const auto rest =
      static_cast<std::int64_t>(static_cast<std::uint64_t>(number) -
                                static_cast<std::uint64_t>(estimate) * static_cast<std::uint64_t>(divisor));
  // Each is 0 or -1.
  const std::int64_t too_high = rest >> 63;
  const std::int64_t too_low = -static_cast<std::int64_t>(rest >= divisor);
  return {estimate + too_high - too_low, rest + (divisor & too_high) - (divisor & too_low)};
}

std::optional<vector> divide_integers(form operation, vector& left, const vector& right, std::size_t size) {
  if (left.is_constant() || !right.is_constant() || right.constant.as_integer() <= 0) return std::nullopt;
  if (left.least < 0) tighten(left, size);
  const std::int64_t divisor = right.constant.as_integer();
  const auto results = [&](auto divided) {
    if (operation == form::divide) {
      return integers_within({left.least / divisor, left.most / divisor}, size,
                             [=](std::size_t row) { return divided(row).quotient; });
    }
    return integers_within({left.least < 0 ? 1 - divisor : 0, divisor - 1}, size,
                           [=](std::size_t row) { return divided(row).remainder; });
  };
  const auto* const numbers = left.cells<std::int64_t>();
  const double reciprocal = 1 / static_cast<double>(divisor);
  if (left.least >= 0 && (divisor & (divisor - 1)) == 0) {
    return results([=, shift = std::countr_zero(static_cast<std::uint64_t>(divisor))](std::size_t row) {
      return quotient_and_remainder{numbers[row] >> shift, numbers[row] & (divisor - 1)};
    });
  }
  if (left.least >= 0 && (left.most | divisor) >> 50 == 0)
    return results([=](std::size_t row) { return divide_small(numbers[row], divisor, reciprocal); });
  if (left.least >= 0 && left.most >> 50 < divisor && divisor >> 62 == 0)
    return results([=](std::size_t row) { return divide_by_estimate(numbers[row], divisor, reciprocal); });
  return results([=, divider = libdivide::divider<std::int64_t>(divisor)](std::size_t row) {
    const std::int64_t quotient = divider.divide(numbers[row]);
    return quotient_and_remainder{quotient, numbers[row] - quotient * divisor};
  });
}

/// Whether doubles hold these numbers exactly, and have their order.
bool compares_as_reals(vector& numbers, std::size_t size) {
  constexpr std::int64_t exact = std::int64_t{1} << 53;
  if (is_integers(numbers)) {
    const auto fits = [&] { return bounds_of(numbers).least >= -exact && bounds_of(numbers).most <= exact; };
    if (!fits()) tighten(numbers, size);
    return fits();
  }
  if (numbers.is_constant()) return !std::isnan(numbers.constant.as_real());
  return !simd::any(size,
                    [each = numbers.cells<double>()](std::size_t row) { return std::isnan(each[row]); });
}

/// `Relation` is std::equal_to<>, std::less<> or std::greater<>. Where it holds, the result is `hit`.
template <class Relation>
std::optional<vector> related_numbers(vector& left, vector& right, truth hit, std::size_t size) {
  const auto compare = [hit, miss = static_cast<truth>(yes - hit)](auto a, auto b) {
    return Relation{}(a, b) ? hit : miss;
  };
  if (is_integers(left) && is_integers(right)) {
    const bounds a = bounds_of(left);
    const bounds b = bounds_of(right);
    const bool bounds_decide = std::is_same_v<Relation, std::equal_to<>>
                                   ? a.most < b.least || b.most < a.least
                                   : Relation{}(a.least, b.most) == Relation{}(a.most, b.least);
    if (bounds_decide) return vector{.constant = value_of(compare(a.least, b.most))};
    return combined<truth, std::int64_t>(left, right, size, compare);
  }
  if (!compares_as_reals(left, size) || !compares_as_reals(right, size)) return std::nullopt;
  return combined<truth, double>(as_reals(left, size), as_reals(right, size), size, compare);
}

template <class Cell>
vector blended(const vector& selection, const vector& then, const vector& otherwise, std::size_t size) {
  return filled<Cell>(size, [where = selection.cells<truth>(), a = then.cells<Cell>(),
                             b = otherwise.cells<Cell>()](std::size_t row) {
    const Cell one = a[row];
    const Cell other = b[row];
    return where[row] == yes ? one : other;
  });
}

vector boxed(const vector& operand, std::size_t size) {
  vector made = vector::blank(kind::variant);
  value* const cells = made.own_cells<value>();
  if (operand.is_constant()) {
    simd::fill(cells, size, [each = operand.constant](std::size_t) { return each; });
  } else {
    for (std::size_t row = 0; row < size; ++row) cells[row] = operand[row];
  }
  return made;
}

vector spread_truths(vector condition, std::size_t size) {
  return condition.is_constant() ? writable_truths(condition, size) : std::move(condition);
}

}  // namespace

vector spread(vector operand, std::size_t size) {
  if (!operand.is_constant()) return operand;
  const kind type = kind_of_cells(operand);
  if (type == kind::integer) {
    return integers_within(bounds_of(operand), size,
                           [each = operand.constant.as_integer()](std::size_t) { return each; });
  }
  if (type == kind::real)
    return filled<double>(size, [each = operand.constant.as_real()](std::size_t) { return each; });
  return type == kind::truth ? writable_truths(operand, size) : boxed(operand, size);
}

vector writable_truths(const vector& condition, std::size_t size) {
  vector made = vector::blank(kind::truth);
  if (condition.is_constant()) {
    std::fill_n(made.own_cells<truth>(), size, truth_of(condition.constant));
  } else {
    std::copy_n(condition.cells<truth>(), size, made.own_cells<truth>());
  }
  return made;
}

vector unboxed(const vector& numbers, kind type, std::size_t size) {
  const auto* const each = numbers.cells<value>();
  if (type == kind::integer)
    return filled<std::int64_t>(size, [each](std::size_t row) { return each[row].as_integer(); });
  return filled<double>(size,
                        [each](std::size_t row) { return each[row].is_float() ? each[row].as_real() : 0; });
}

std::optional<vector> arithmetic(form operation, vector& left, vector& right, std::size_t size) {
  if (!is_numbers(left) || !is_numbers(right)) return std::nullopt;
  const bool is_whole = is_integers(left) && is_integers(right);
  const auto apply = [&]<class Operation>(Operation) {
    return is_whole ? on_integers<Operation>(left, right, size) : on_reals<Operation>(left, right, size);
  };
  if (operation == form::add) return apply(std::plus<>{});
  if (operation == form::subtract) return apply(std::minus<>{});
  if (operation == form::multiply) return apply(std::multiplies<>{});
  if (is_whole) return divide_integers(operation, left, right, size);
  return operation == form::divide ? on_reals<std::divides<>>(left, right, size) : std::nullopt;
}

std::optional<vector> comparison(form relation, vector& left, vector& right, std::size_t size) {
  if (!is_numbers(left) || !is_numbers(right)) return std::nullopt;
  const truth hit = relation == form::equal || relation == form::less || relation == form::greater ? yes : no;
  if (relation == form::equal || relation == form::not_equal)
    return related_numbers<std::equal_to<>>(left, right, hit, size);
  if (relation == form::less || relation == form::greater_or_equal)
    return related_numbers<std::less<>>(left, right, hit, size);
  return related_numbers<std::greater<>>(left, right, hit, size);
}

std::optional<vector> minus(vector& operand, std::size_t size) {
  if (operand.type == kind::real)
    return filled<double>(size, [each = operand.cells<double>()](std::size_t row) { return -each[row]; });
  if (operand.type != kind::integer) return std::nullopt;
  vector zero{.constant = value::integer(0)};
  return on_integers<std::minus<>>(zero, operand, size);
}

vector translate_rows(const vector& condition, truth_table table, std::size_t size) {
  return filled<truth>(size, [each = condition.cells<truth>(), for_no = table[no],
                              for_unknown = table[unknown], for_yes = table[yes]](std::size_t row) {
    const truth unless_yes = each[row] == no ? for_no : for_unknown;
    return each[row] == yes ? for_yes : unless_yes;
  });
}

vector connect_rows(truth decisive, vector left, vector right, std::size_t size) {
  if (left.is_constant()) std::swap(left, right);
  if (right.is_constant() && !right.constant.is_null())
    return std::move(truth_of(right.constant) == decisive ? right : left);
  right = spread_truths(std::move(right), size);
  const auto* const a = left.cells<truth>();
  const auto* const b = right.cells<truth>();
  if (decisive == yes)
    return filled<truth>(size, [=](std::size_t row) { return a[row] > b[row] ? a[row] : b[row]; });
  return filled<truth>(size, [=](std::size_t row) { return a[row] < b[row] ? a[row] : b[row]; });
}

vector choose_rows(const vector& selection, vector then, vector otherwise, std::size_t size) {
  if (is_truths(then) && is_truths(otherwise)) {
    return blended<truth>(selection, spread_truths(std::move(then), size),
                          spread_truths(std::move(otherwise), size), size);
  }
  if (is_numbers(then) && kind_of_cells(then) == kind_of_cells(otherwise)) {
    then = spread(std::move(then), size);
    otherwise = spread(std::move(otherwise), size);
    if (then.type == kind::real) return blended<double>(selection, then, otherwise, size);
    vector chosen = blended<std::int64_t>(selection, then, otherwise, size);
    chosen.least = std::min(then.least, otherwise.least);
    chosen.most = std::max(then.most, otherwise.most);
    return chosen;
  }
  if (otherwise.type != kind::variant || !otherwise.owner) otherwise = boxed(otherwise, size);
  for_each_selected(selection, size,
                    [&, cells = otherwise.own_cells<value>()](std::size_t row) { cells[row] = then[row]; });
  return otherwise;
}

}  // namespace meander::kernels
