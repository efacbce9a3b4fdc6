#pragma once

// The index of clauses. Equalities and prefixes lead down a tree, by one hash look-up for each subject that a
// node forks on; the ranges that remain are a box in a box_tree of that node. It works on hashes and ranks,
// so what it finds is a lead that the caller has to check.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <tsl/robin_map.h>

#include "actors/data/matching/box_tree.hpp"
#include "actors/data/matching/clauses.hpp"

namespace meander::matching {

/// A subject that some clause has. Its owner notes here what it is in the current search.
struct axis {
  subject tested;
  /// Unique, and the same from run to run.
  std::uint64_t number = 0;

  /// False in a search for a cover, if the selector to cover leaves this subject free.
  bool known = false;
  std::string key;
  std::uint64_t low = 0;
  std::uint64_t high = 0;
};

/// A constraint as the tree holds it.
struct turn {
  static constexpr std::uint32_t range = 0;
  static constexpr std::uint32_t whole_key = UINT32_MAX;

  turn(axis& tested, interval keys);

  axis* along;
  /// How many bytes of the key are hashed.
  std::uint32_t length = range;
  /// Ranks, or in `low` the hash.
  std::uint64_t low = 0;
  std::uint64_t high = 0;
};

inline std::uint64_t hash_of(std::string_view key, std::uint32_t length) {
  return std::hash<std::string_view>{}(key.substr(0, length));
}

/// What is left of a clause at some node.
struct route {
  /// The ranges, then the hashed turns, which are taken from the back.
  std::vector<turn> turns;
  std::uint64_t id = 0;
  subscription* owner = nullptr;
};

class route_tree {
 public:
  bool empty() const { return few_.empty() && forked_ == nullptr; }
  /// `turns` may be in any order.
  void insert(route added);
  /// All the routes of an id must be erased together.
  void erase(route removed);

  /// Calls `search.visit(subscription&)` for each lead, until it returns true. Says whether it did.
  /// `search.read(axis&)` brings an axis up to date and returns it.
  bool find(auto& search) const;

 private:
  struct fork;
  struct range_group;
  struct forks;

  void place(route added);
  void unplace(route removed);
  static bool admits(const turn& next, const axis& read);

  /// Most nodes have a route or two, which are cheaper to try than to index. With more, all move to
  /// `forked_`.
  std::vector<route> few_;
  std::unique_ptr<forks> forked_;
};

struct route_tree::fork {
  axis* along;
  std::uint32_t length;
  tsl::robin_map<std::uint64_t, route_tree> children;
};

struct route_tree::range_group {
  std::vector<axis*> axes;
  box_tree boxes;
};

struct route_tree::forks {
  std::vector<fork> hashed;
  std::vector<range_group> ranges;
};

inline bool route_tree::admits(const turn& next, const axis& read) {
  if (!read.known) return false;
  if (next.length == turn::range) return next.low <= read.low && read.high <= next.high;
  return next.low == hash_of(read.key, next.length);
}

bool route_tree::find(auto& search) const {
  for (const route& each : few_) {
    bool open = true;
    for (const turn& next : each.turns) open = open && admits(next, search.read(*next.along));
    if (open && search.visit(*each.owner)) return true;
  }
  if (!forked_) return false;
  for (const fork& each : forked_->hashed) {
    const axis& read = search.read(*each.along);
    if (!read.known) continue;
    const auto child = each.children.find(hash_of(read.key, each.length));
    if (child != each.children.end() && child->second.find(search)) return true;
  }
  for (const range_group& each : forked_->ranges) {
    box inner{};
    bool known = true;
    for (std::size_t index = 0; index < each.axes.size(); ++index) {
      const axis& read = search.read(*each.axes[index]);
      known = known && read.known;
      inner[2 * index] = read.low;
      inner[2 * index + 1] = read.high;
    }
    if (known && each.boxes.find(inner, [&](subscription& lead) { return search.visit(lead); })) return true;
  }
  return false;
}

}  // namespace meander::matching
