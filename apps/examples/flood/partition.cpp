#include "partition.hpp"

namespace meander::flood {
namespace {

/// Beside scaled rows, less than this is far below rounding. Dropping it keeps squares from underflowing, and
/// saves the rotations for influences that have died away.
constexpr double negligible = 0x1p-200;

/// A Givens rotation of two equations, after which `cleared` no longer has the unknown. `square` is that of
/// its coefficient in `kept`, and the new one is returned, so that a second rotation need not wait for the
/// first.
template <std::size_t Unknowns>
[[gnu::always_inline]] inline double rotate(equation<Unknowns>& kept, equation<Unknowns>& cleared,
                                            std::size_t unknown, double square) {
  const double a = kept.coefficients[unknown];
  const double b = cleared.coefficients[unknown];
  if (std::abs(b) > negligible) {
    square += b * b;
    const double reciprocal = std::sqrt(square) * (1 / square);
    const auto turn = [cosine = a * reciprocal, sine = b * reciprocal](double& first, double& second) {
      const double turned = cosine * first + sine * second;
      second = cosine * second - sine * first;
      first = turned;
    };
#pragma GCC unroll 6
    for (std::size_t each = 0; each < Unknowns; ++each)
      turn(kept.coefficients[each], cleared.coefficients[each]);
    turn(kept.rhs.value, cleared.rhs.value);
    turn(kept.rhs.probe, cleared.rhs.probe);
  }
  cleared.coefficients[unknown] = 0;
  return square;
}

template <std::size_t Unknowns>
[[gnu::always_inline]] inline double rotate(equation<Unknowns>& kept, equation<Unknowns>& cleared,
                                            std::size_t unknown) {
  return rotate(kept, cleared, unknown, kept.coefficients[unknown] * kept.coefficients[unknown]);
}

double unless_negligible(double coefficient) {
  return std::abs(coefficient) > negligible ? coefficient : 0;
}

/// The unknown at `index`, given all that follow it.
template <std::size_t Unknowns>
with_probe solve_for(std::size_t index, const equation<Unknowns>& given,
                     const std::array<with_probe, Unknowns>& x) {
  with_probe rest = given.rhs;
  for (std::size_t each = index + 1; each < Unknowns; ++each)
    rest = rest - x[each] * given.coefficients[each];
  return {rest.value / given.coefficients[index], rest.probe / given.coefficients[index]};
}

}  // namespace

partition::partition(const system_rows& rows) {
  // In x[j], x[j + 1], x[j + 2], x[s - 1] and x[s], where j is the next unknown to go.
  using sliding = equation<5>;
  const auto slid = [](const sliding& from) {
    const auto& of = from.coefficients;
    return sliding{{of[1], of[2], 0, unless_negligible(of[3]), unless_negligible(of[4])}, from.rhs};
  };
  const scaled_row first = scale_row(rows, 0);
  const scaled_row second = scale_row(rows, 1);
  sliding behind{{first.upper, 0, 0, first.lower, first.diagonal}, first.rhs};
  sliding ahead{{second.diagonal, second.upper, 0, 0, second.lower}, second.rhs};

  inner_.reserve(rows.count() - 2);
  for (std::size_t row = 2; row < rows.count(); ++row) {
    const scaled_row below = scale_row(rows, row);
    sliding entering{{below.lower, below.diagonal, below.upper, 0, 0}, below.rhs};
    rotate(ahead, entering, 0, rotate(ahead, behind, 0));
    const auto& of = ahead.coefficients;
    const double reciprocal = 1 / of[0];
    inner_.push_back({{of[1] * reciprocal, of[2] * reciprocal, of[3] * reciprocal, of[4] * reciprocal},
                      ahead.rhs * reciprocal});
    behind = slid(behind);
    ahead = slid(entering);
  }

  const auto at_edges = [](const sliding& from) {
    const auto& of = from.coefficients;
    return equation<4>{{of[3], of[4], of[0], of[1]}, from.rhs};
  };
  edges_ = {{at_edges(behind), at_edges(ahead)}};
}

void partition::join(const edge_equations& neighbour, bool neighbour_is_first) {
  const edge_equations& before = neighbour_is_first ? neighbour : edges_;
  const edge_equations& after = neighbour_is_first ? edges_ : neighbour;
  std::array<equation<6>, 4> all;
  for (std::size_t each = 0; each < 2; ++each) {
    const auto& early = before[each].coefficients;
    const auto& late = after[each].coefficients;
    all[each] = {{early[2], early[3], early[0], early[1], 0, 0}, before[each].rhs};
    all[2 + each] = {{late[0], late[1], 0, 0, late[2], late[3]}, after[each].rhs};
  }
  for (std::size_t unknown = 0; unknown < 2; ++unknown) {
    for (std::size_t other = unknown + 1; other < all.size(); ++other)
      rotate(all[unknown], all[other], unknown);
  }
  seams_.push_back({{all[0], all[1]}, neighbour_is_first});
  for (std::size_t each = 0; each < 2; ++each) {
    const auto& of = all[2 + each].coefficients;
    edges_[each] = {{of[2], of[3], of[4], of[5]}, all[2 + each].rhs};
  }
}

std::array<with_probe, 4> partition::own_edges() const {
  // Nothing lies beyond the whole system, which leaves two equations in its first and last unknown.
  edge_equations whole = edges_;
  rotate(whole[0], whole[1], 1);
  std::array<with_probe, 4> edges{};
  edges[2] = solve_for(2, whole[1], edges);
  edges[1] = solve_for(1, whole[0], edges);

  for (auto joined = seams_.rbegin(); joined != seams_.rend(); ++joined) {
    std::array<with_probe, 6> x{{{}, {}, edges[0], edges[1], edges[2], edges[3]}};
    x[1] = solve_for(1, joined->equations[1], x);
    x[0] = solve_for(0, joined->equations[0], x);
    edges =
        joined->neighbour_is_first ? std::array{x[0], x[1], x[4], x[5]} : std::array{x[2], x[3], x[0], x[1]};
  }
  return edges;
}

void partition::solve(std::span<double> x) const {
  auto [before, first, next, after_next] = own_edges();
  x.front() = accepted(first);
  x.back() = accepted(next);
  for (std::size_t j = inner_.size(); j-- > 0;) {
    const auto& of = inner_[j].coefficients;
    const with_probe unknown =
        inner_[j].rhs - before * of[2] - first * of[3] - after_next * of[1] - next * of[0];
    x[j + 1] = accepted(unknown);
    after_next = next;
    next = unknown;
  }
}

}  // namespace meander::flood
