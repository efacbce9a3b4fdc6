#pragma once

// The index of clauses. Equalities and prefixes lead down a tree, by one hash look-up for each subject that a
// node forks on; the ranges that remain are a box in a box_tree of that node. It works on hashes and ranks,
// so what it finds is a lead that the caller has to check.

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include <tsl/robin_map.h>

#include "actors/broker/matching/box_tree.hpp"

namespace meander::matching {

/// It points to the clauses, and does not own them.
class route_tree {
 public:
  bool empty() const { return few_.front() == nullptr && forked_ == nullptr; }
  /// `depth` of the clause's turns have led to this node.
  void insert(const filed_clause& added, std::size_t depth = 0);
  /// Requires that it is there.
  void erase(const filed_clause& removed, std::size_t depth = 0);

  /// Leads the search to the clauses here that may match.
  void find(frontier& search) const;

 private:
  struct fork;
  struct range_group;
  struct forks;

  static bool visit_fork(frontier& search, const void* noted, std::uint64_t hash);

  /// Most nodes have a clause or two, which are cheaper to try than to index. With more, all move to
  /// `forked_`. Nulls come last.
  std::array<const filed_clause*, 3> few_{};
  std::unique_ptr<forks> forked_;
};

struct route_tree::fork {
  axis* along;
  std::uint32_t length;
  tsl::robin_map<std::uint64_t, route_tree, std::hash<std::uint64_t>, std::equal_to<>,
                 index_allocator<std::pair<std::uint64_t, route_tree>>>
      children;
};

struct route_tree::range_group {
  std::vector<axis*> axes;
  std::unique_ptr<box_tree> boxes;
};

struct route_tree::forks {
  std::vector<fork> hashed;
  std::vector<range_group> ranges;
};

}  // namespace meander::matching
