#pragma once

// Boxes of a few dimensions, searched for those that enclose a given one.
//
// It is a B+ tree whose inner entries carry the bounding box of what is below them. Entries are in Z-order of
// their corners, which keeps boxes of like place and size together; and since that is a total order, adding
// or removing one follows a single path.

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace meander::matching {

struct subscription;

inline constexpr std::size_t max_dimensions = 4;

/// For each dimension the lowest rank, then the highest. Both count.
using box = std::array<std::uint64_t, 2 * max_dimensions>;

class box_tree {
 public:
  struct entry {
    box corners{};
    /// Tells apart entries with the same corners.
    std::uint64_t id = 0;
    subscription* owner = nullptr;
  };

  /// With no dimensions it is a plain set.
  explicit box_tree(std::size_t dimensions) : width_(2 * dimensions) {}

  bool empty() const { return root_.entries.empty(); }
  /// It is a set: these do nothing if the entry is there already, or is not there.
  void insert(const entry& added);
  void erase(const entry& removed);

  /// Calls `visit(subscription&)` for the boxes that enclose `inner`, until it returns true. Says whether it
  /// did.
  bool find(const box& inner, const auto& visit) const { return find_under(root_, inner, visit); }

 private:
  struct node {
    /// `width_` numbers for each entry, apart from the rest so that a search reads little memory.
    std::vector<std::uint64_t> bounds;
    /// In an inner node, each child's least entry, or one that was and has been erased.
    std::vector<entry> entries;
    /// None in a leaf.
    std::vector<node> children;
  };

  bool find_under(const node& top, const box& inner, const auto& visit) const {
    const std::uint64_t* bounds = top.bounds.data();
    for (std::size_t index = 0, count = top.entries.size(); index < count; ++index, bounds += width_) {
      bool encloses = true;
      for (std::size_t low = 0; low < width_; low += 2) {
        encloses &= bounds[low] <= inner[low];
        encloses &= inner[low + 1] <= bounds[low + 1];
      }
      if (!encloses) continue;
      if (top.children.empty() ? visit(*top.entries[index].owner)
                               : find_under(top.children[index], inner, visit))
        return true;
    }
    return false;
  }

  /// How many of the node's entries are not after this one.
  static std::size_t place_of(const node& parent, const entry& sought);
  void insert_under(node& top, const entry& added);
  void erase_under(node& top, const entry& removed);
  void split_child(node& parent, std::size_t index);
  void open_slot(node& parent, std::size_t index, const entry& first);
  void close_slot(node& parent, std::size_t index);
  void fit_bounds(node& parent, std::size_t index);

  std::size_t width_;
  node root_;
};

}  // namespace meander::matching
