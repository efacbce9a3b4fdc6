#pragma once

// The data-parallel solver: a QR factorisation of the system with its unknowns reordered, so it is backward
// stable for every matrix, even if the diagonal block of some part is singular.
//
// Any run of rows can be reduced to two equations in the four unknowns at its edges, because the unknowns
// between them occur in no other row. Each part does that for its own rows. In round r it swaps the result
// with a part of the neighbouring run of 2^r parts, and both join the two runs in the same way. After
// ceil(log2(parts)) rounds every part has the whole system as one run, and works back down to its own rows.

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "linear_system.hpp"

namespace meander::flood {

/// Each part needs two rows.
constexpr std::size_t parts_for(std::size_t rows, std::size_t degree) {
  return std::max<std::size_t>(std::min(degree, rows / 2), 1);
}

constexpr std::size_t exchange_rounds(std::size_t parts) {
  return std::bit_width(parts - 1);
}

/// Whom `part` hears from in a round, if its run has a neighbour then.
constexpr std::optional<std::size_t> neighbour_of(std::size_t part, std::size_t parts, std::size_t round) {
  const std::size_t opposite = part ^ std::size_t{1} << round;
  if (opposite >> round << round >= parts) return std::nullopt;
  return std::min(opposite, parts - 1);
}

template <std::size_t Unknowns>
struct equation {
  std::array<double, Unknowns> coefficients{};
  with_probe rhs;
};

/// What the rows [s, e) say of x[s - 1], x[s], x[e - 1] and x[e]. It is all that parts exchange.
struct edge_equations : std::array<equation<4>, 2> {
  void serialize(auto& archive, unsigned /*version*/) {
    for (equation<4>& each : *this) {
      for (double& coefficient : each.coefficients) archive& coefficient;
      archive& each.rhs.value& each.rhs.probe;
    }
  }
};

/// One worker's share of a system. Calls throw `record_error` for a system that it refuses.
class partition {
 public:
  /// Reduces at least two rows.
  explicit partition(const system_rows& rows);

  /// Of its own rows and all that it has joined.
  const edge_equations& edges() const { return edges_; }
  void join(const edge_equations& neighbour, bool neighbour_is_first);

  /// Once the whole system is joined: writes the unknowns of its own rows.
  void solve(std::span<double> x) const;

 private:
  /// Gives x[j] from x[j + 1], x[j + 2], x[s - 1] and x[s].
  using inner_equation = equation<4>;

  /// Gives the two unknowns at which two runs meet, which come first, from the edges of both together.
  struct seam {
    std::array<equation<6>, 2> equations;
    bool neighbour_is_first = false;
  };

  std::array<with_probe, 4> own_edges() const;

  std::vector<inner_equation> inner_;
  edge_equations edges_;
  std::vector<seam> seams_;
};

}  // namespace meander::flood
