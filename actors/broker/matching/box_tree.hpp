#pragma once

// Boxes of a few dimensions, searched for those that enclose a given one.
//
// It is a B+ tree whose inner entries carry the bounding box of what is below them. Entries are in Z-order of
// their corners, which keeps boxes of like place and size together; and since that is a total order, adding
// or removing one follows a single path.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "actors/broker/matching/frontier.hpp"

namespace meander::matching {

inline constexpr std::size_t max_dimensions = 4;

/// For each dimension the lowest rank, then the highest. Both count.
using box = std::array<std::uint64_t, 2 * max_dimensions>;

class box_tree {
 public:
  /// With no dimensions it is a plain set.
  static std::unique_ptr<box_tree> make(std::size_t dimensions);
  virtual ~box_tree() = default;

  virtual bool empty() const = 0;
  virtual void insert(const box& corners, const filed_clause& added) = 0;
  /// Requires that it is there, with these corners.
  virtual void erase(const box& corners, const filed_clause& removed) = 0;
  /// Leads the search to the clauses whose boxes enclose `inner`.
  virtual void find(const box& inner, frontier& search) const = 0;
};

}  // namespace meander::matching
