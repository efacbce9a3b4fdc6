#include "actors/engine/expr/kernels.hpp"

#include <libdivide.h>

#include <algorithm>
#include <cfloat>
#include <functional>
#include <type_traits>

#include "actors/engine/expr/operators.hpp"
#include "actors/engine/expr/simd.hpp"

namespace meander::kernels {
namespace {

using kind = vector::kind;
using syntax::form;

/// No user sees this: the rows are then evaluated one by one, which names the cause.
[[noreturn]] void give_up() {
  throw record_error("a row of the vector has no result");
}

vector integers_within(std::int64_t least, std::int64_t most, std::size_t size, buffer& out,
                       auto integer_at) {
  simd::fill(out.integers.data(), size, integer_at);
  return {kind::integer, out.integers.data(), size, &out, least, most};
}

vector of_truths(std::size_t size, buffer& out, auto truth_at) {
  simd::fill(out.integers.data(), size, [=](std::size_t row) -> std::int64_t { return truth_at(row); });
  return {kind::boolean, out.integers.data(), size, &out};
}

vector of_reals(std::size_t size, buffer& out, auto real_at) {
  simd::fill(out.reals.data(), size, real_at);
  return {kind::real, out.reals.data(), size, &out};
}

[[gnu::flatten]] vector by_value(const vector& left, const vector& right, buffer& out, auto apply) {
  const value* const a = left.values();
  const value* const b = right.values();
  return of_values(left.size, out, [&](std::size_t row) { return apply(a[row], b[row]); });
}

bool is_numbers(const vector& operand) {
  return operand.type == kind::integer || operand.type == kind::real;
}

/// `Apply` is the operator for values, and `Operation` the same for bare numbers, or void.
template <value (*Apply)(value, value, arena*), class Operation>
vector arithmetic(const vector& left, const vector& right, buffer& out) {
  const std::size_t size = left.size;
  if (left.type == kind::integer && right.type == kind::integer) {
    const std::int64_t* const a = left.integers();
    const std::int64_t* const b = right.integers();
    if constexpr (!std::is_void_v<Operation> && !std::is_same_v<Operation, std::divides<>>) {
      const auto corner = [](__int128_t one, __int128_t other) { return Operation{}(one, other); };
      const auto [least, most] = std::minmax({corner(left.least, right.least), corner(left.least, right.most),
                                              corner(left.most, right.least), corner(left.most, right.most)});
      if (least >= INT64_MIN && most <= INT64_MAX) {
        return integers_within(static_cast<std::int64_t>(least), static_cast<std::int64_t>(most), size, out,
                               [=](std::size_t row) { return Operation{}(a[row], b[row]); });
      }
    }
    for (std::size_t row = 0; row < size; ++row)
      out.integers[row] = Apply(value::integer(a[row]), value::integer(b[row]), nullptr).as_integer();
    return of_integers({out.integers.data(), size}, out);
  }
  if constexpr (!std::is_void_v<Operation>) {
    if (is_numbers(left) && is_numbers(right)) {
      const vector results = of_reals(size, out, [a = left.reals(), b = right.reals()](std::size_t row) {
        return Operation{}(a[row], b[row]);
      });
      if (simd::any(size,
                    [each = results.reals()](std::size_t row) { return !(std::abs(each[row]) <= DBL_MAX); }))
        give_up();
      return results;
    }
  }
  return by_value(left, right, out, [](value a, value b) { return Apply(a, b, nullptr); });
}

/// Whether doubles hold these values exactly, and have their order.
bool compares_as_reals(const vector& operand) {
  constexpr std::int64_t exact = std::int64_t{1} << 53;
  if (operand.type == kind::integer) return operand.least >= -exact && operand.most <= exact;
  return operand.type == kind::real && !simd::any(operand.size, [each = operand.reals()](std::size_t row) {
           return std::isnan(each[row]);
         });
}

template <class Relation>
vector comparison(const vector& left, const vector& right, buffer& out) {
  const auto compare = [&](const auto* a, const auto* b) {
    return of_truths(left.size, out, [=](std::size_t row) { return Relation{}(a[row], b[row]); });
  };
  if (left.type == kind::integer && right.type == kind::integer)
    return compare(left.integers(), right.integers());
  if (compares_as_reals(left) && compares_as_reals(right)) return compare(left.reals(), right.reals());
  return by_value(left, right, out, [](value a, value b) { return operators::related<Relation>(a, b); });
}

/// Three-valued OR if `Decisive`, and otherwise AND.
template <bool Decisive>
vector connection(const vector& left, const vector& right, buffer& out) {
  if (left.type == kind::boolean && right.type == kind::boolean) {
    return of_truths(left.size, out, [a = left.integers(), b = right.integers()](std::size_t row) {
      return Decisive ? a[row] | b[row] : a[row] & b[row];
    });
  }
  return by_value(left, right, out, [](value a, value b) {
    const auto first = operators::truth(a);
    const auto second = operators::truth(b);
    if (first == Decisive || second == Decisive) return value::boolean(Decisive);
    return first && second ? value::boolean(!Decisive) : value{};
  });
}

struct quotient_and_remainder {
  std::int64_t quotient;
  std::int64_t remainder;
};

/// No processor divides integers in SIMD. Four roundings leave an estimate within a factor of 1 + 2^-51, so
/// one below 2^50 is at most 1 off. Requires such a quotient, no negative number, and a divisor below 2^62.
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

}  // namespace

const double* vector::reals() const {
  if (type == kind::real) return static_cast<const double*>(data);
  return of_reals(size, *home,
                  [each = integers()](std::size_t row) { return static_cast<double>(each[row]); })
      .reals();
}

const value* vector::values() const {
  const auto box = [this](const auto* each, auto boxed) {
    return of_values(size, *home, [&](std::size_t row) { return boxed(each[row]); }).values();
  };
  if (type == kind::integer) return box(integers(), [](std::int64_t each) { return value::integer(each); });
  if (type == kind::boolean)
    return box(integers(), [](std::int64_t each) { return value::boolean(each != 0); });
  if (type == kind::real) return box(reals(), [](double each) { return value::real(each); });
  return static_cast<const value*>(data);
}

vector of_integers(std::span<const std::int64_t> integers, buffer& home) {
  return simd::run([each = integers.data(), size = integers.size(), &home] {
    std::int64_t least = INT64_MAX;
    std::int64_t most = INT64_MIN;
#pragma omp simd reduction(min : least) reduction(max : most)
    for (std::size_t row = 0; row < size; ++row) {
      least = each[row] < least ? each[row] : least;
      most = each[row] > most ? each[row] : most;
    }
    return vector{kind::integer, each, size, &home, least, most};
  });
}

vector constant(value each, std::size_t size, buffer& out) {
  if (each.is_float()) return of_reals(size, out, [real = each.as_real()](std::size_t) { return real; });
  if (each.type() == value::kind::boolean)
    return of_truths(size, out, [truth = each.as_boolean()](std::size_t) { return truth; });
  if (each.type() != value::kind::integer) return of_values(size, out, [each](std::size_t) { return each; });
  const std::int64_t number = each.as_integer();
  return integers_within(number, number, size, out, [number](std::size_t) { return number; });
}

vector binary(form operation, const vector& left, const vector& right, buffer& out) {
  switch (operation) {
    case form::conjunction:
      return connection<false>(left, right, out);
    case form::disjunction:
      return connection<true>(left, right, out);
    case form::equal:
      return comparison<std::equal_to<>>(left, right, out);
    case form::not_equal:
      return comparison<std::not_equal_to<>>(left, right, out);
    case form::less:
      return comparison<std::less<>>(left, right, out);
    case form::less_or_equal:
      return comparison<std::less_equal<>>(left, right, out);
    case form::greater:
      return comparison<std::greater<>>(left, right, out);
    case form::greater_or_equal:
      return comparison<std::greater_equal<>>(left, right, out);
    case form::add:
      return arithmetic<operators::add, std::plus<>>(left, right, out);
    case form::subtract:
      return arithmetic<operators::subtract, std::minus<>>(left, right, out);
    case form::multiply:
      return arithmetic<operators::multiply, std::multiplies<>>(left, right, out);
    case form::divide:
      return arithmetic<operators::divide, std::divides<>>(left, right, out);
    default:
      return arithmetic<operators::remainder, void>(left, right, out);
  }
}

vector divide_by_positive(form operation, const vector& left, std::int64_t divisor, buffer& out) {
  const auto results = [&](auto divided) {
    if (operation == form::divide) {
      return integers_within(left.least / divisor, left.most / divisor, left.size, out,
                             [=](std::size_t row) { return divided(row).quotient; });
    }
    return integers_within(left.least < 0 ? 1 - divisor : 0, divisor - 1, left.size, out,
                           [=](std::size_t row) { return divided(row).remainder; });
  };
  const std::int64_t* const numbers = left.integers();
  if (left.least >= 0 && left.most >> 50 < divisor && divisor >> 62 == 0) {
    return results([=, reciprocal = 1 / static_cast<double>(divisor)](std::size_t row) {
      return divide_by_estimate(numbers[row], divisor, reciprocal);
    });
  }
  return results([=, reciprocal = libdivide::divider<std::int64_t>(divisor)](std::size_t row) {
    const std::int64_t quotient = reciprocal.divide(numbers[row]);
    return quotient_and_remainder{quotient, numbers[row] - quotient * divisor};
  });
}

vector unary(form operation, const vector& operand, buffer& out) {
  const std::size_t size = operand.size;
  if (operation == form::is_null && operand.type != kind::variant)
    return constant(value::boolean(false), size, out);
  if (operation == form::minus && operand.type == kind::real)
    return of_reals(size, out, [each = operand.reals()](std::size_t row) { return -each[row]; });
  if (operation == form::minus && operand.type == kind::integer && operand.least != INT64_MIN) {
    return integers_within(-operand.most, -operand.least, size, out,
                           [each = operand.integers()](std::size_t row) { return -each[row]; });
  }
  if (operation != form::minus && operand.type == kind::boolean) {
    const std::int64_t flip = operation == form::is_true ? 0 : 1;
    return of_truths(size, out,
                     [flip, each = operand.integers()](std::size_t row) { return each[row] ^ flip; });
  }

  const value* const each = operand.values();
  if (operation == form::minus)
    return of_values(size, out, [each](std::size_t row) { return operators::minus(each[row], nullptr); });
  if (operation == form::negation)
    return of_values(size, out, [each](std::size_t row) { return operators::negate(each[row]); });
  for (std::size_t row = 0; row < size; ++row) {
    const bool holds = operation == form::is_null
                           ? each[row].is_null()
                           : operators::truth(each[row]) == (operation == form::is_true);
    out.integers[row] = holds ? 1 : 0;
  }
  return {kind::boolean, out.integers.data(), size, &out};
}

vector choose(const vector& where, const vector& then, const vector& otherwise, buffer& out) {
  const std::int64_t* const truths = where.integers();
  if (then.type == otherwise.type && (then.type == kind::integer || then.type == kind::boolean)) {
    vector chosen = integers_within(std::min(then.least, otherwise.least),
                                    std::max(then.most, otherwise.most), where.size, out,
                                    [truths, a = then.integers(), b = otherwise.integers()](std::size_t row) {
                                      return b[row] ^ ((a[row] ^ b[row]) & -truths[row]);
                                    });
    chosen.type = then.type;
    return chosen;
  }
  // An index stands in place of a branch, since which way a row goes is often as good as random.
  if (then.type == kind::real && otherwise.type == kind::real) {
    const std::array either{otherwise.reals(), then.reals()};
    return of_reals(where.size, out, [=](std::size_t row) { return either[truths[row]][row]; });
  }
  const std::array either{otherwise.values(), then.values()};
  return of_values(where.size, out, [&](std::size_t row) { return either[truths[row]][row]; });
}

}  // namespace meander::kernels
