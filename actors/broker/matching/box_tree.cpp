#include "actors/broker/matching/box_tree.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

namespace meander::matching {
namespace {

/// `Width` is twice the dimensions. With it known, a node is one block of memory and its scan has no
/// branches.
template <std::size_t Width>
class fixed_box_tree final : public box_tree {
 public:
  bool empty() const override { return root_->count == 0; }

  void insert(const box& corners, const filed_clause& added) override {
    insert_under(*root_, {fitted(corners), added.number}, added);
    if (root_->count < capacity) return;
    auto above = std::make_unique<node>();
    adopt(*above, 0, std::move(root_));
    root_ = std::move(above);
    split_child(*root_, 0);
  }

  void erase(const box& corners, const filed_clause& removed) override {
    erase_under(*root_, {fitted(corners), removed.number});
    while (root_->children.size() == 1)
      root_ = std::unique_ptr<node>(std::move(root_->children.front().owned));
  }

  void find(const box& inner, frontier& search) const override {
    search.note(visit_node, root_.get(), 0, search.kept().size());
    for (std::size_t side = 0; side != Width; ++side) search.kept().push_back(inner[side]);
  }

 private:
  static constexpr std::size_t capacity = 16;
  using corners_type = std::array<std::uint64_t, Width>;

  struct place {
    corners_type corners;
    std::uint64_t number;
  };

  struct node;
  struct child {
    /// Nothing under this child comes before it, and everything under those before it does.
    place first;
    std::unique_ptr<node> owned;
  };

  struct slot {
    corners_type bounds;
    union {
      const filed_clause* clause;
      const node* below;
    };
  };

  struct node {
    static void* operator new(std::size_t bytes) { return allocate_in_index(bytes); }
    static void operator delete(void* place) { free_in_index(place, sizeof(node)); }

    std::size_t count = 0;
    /// None in a leaf. Otherwise one for each slot, with what only changes need.
    std::vector<child> children;
    std::array<slot, capacity> slots;
  };

  static corners_type fitted(const box& corners) {
    corners_type kept{};
    for (std::size_t side = 0; side != Width; ++side) kept[side] = corners[side];
    return kept;
  }

  static bool visit_node(frontier& search, const void* noted, std::uint64_t kept_at) {
    const node& top = *static_cast<const node*>(noted);
    const std::uint64_t* inner = search.kept().data() + kept_at;
    std::uint32_t hits = 0;
    for (std::size_t index = 0; index < top.count; ++index) {
      std::uint32_t encloses = 1;
      for (std::size_t low = 0; low != Width; low += 2) {
        encloses &= top.slots[index].bounds[low] <= inner[low] ? 1 : 0;
        encloses &= inner[low + 1] <= top.slots[index].bounds[low + 1] ? 1 : 0;
      }
      hits |= encloses << index;
    }
    for (; hits != 0; hits &= hits - 1) {
      const slot& hit = top.slots[std::countr_zero(hits)];
      if (top.children.empty()) {
        search.note_lead(*hit.clause);
      } else {
        search.note(visit_node, hit.below, sizeof(node), kept_at);
      }
    }
    return false;
  }

  /// The coordinate that differs in the highest bit decides. 0 if none differs.
  static int z_order(const corners_type& left, const corners_type& right) {
    int order = 0;
    std::uint64_t widest = 0;
    for (std::size_t side = 0; side != Width; ++side) {
      const std::uint64_t difference = left[side] ^ right[side];
      if (widest >= difference || widest >= (widest ^ difference)) continue;
      widest = difference;
      order = left[side] < right[side] ? -1 : 1;
    }
    return order;
  }

  /// One corner that says where a box is: the low one, but for ranges that are open below.
  static corners_type anchor_of(corners_type corners) {
    for (std::size_t low = 0; low != Width; low += 2) {
      const bool is_open = corners[low] << 8 == 0;
      corners[is_open ? low : low + 1] = corners[is_open ? low + 1 : low];
    }
    return corners;
  }

  static int compare(const corners_type& left, const corners_type& right) {
    const int order = z_order(anchor_of(left), anchor_of(right));
    return order != 0 ? order : z_order(left, right);
  }

  /// How many of the node's entries are not after this place.
  static std::size_t entries_up_to(const node& parent, const place& sought) {
    const bool is_leaf = parent.children.empty();
    const auto not_after = [&](const slot& each) {
      const place* first = is_leaf ? nullptr : &parent.children[&each - parent.slots.data()].first;
      const int order = compare(is_leaf ? each.bounds : first->corners, sought.corners);
      return order != 0 ? order < 0 : (is_leaf ? each.clause->number : first->number) <= sought.number;
    };
    return std::partition_point(parent.slots.begin(), parent.slots.begin() + parent.count, not_after) -
           parent.slots.begin();
  }

  static slot& open_slot(node& parent, std::size_t index) {
    const auto end = parent.slots.begin() + parent.count++;
    std::move_backward(parent.slots.begin() + index, end, end + 1);
    return parent.slots[index];
  }

  static void close_slot(node& parent, std::size_t index) {
    std::move(parent.slots.begin() + index + 1, parent.slots.begin() + parent.count--,
              parent.slots.begin() + index);
    if (!parent.children.empty()) parent.children.erase(parent.children.begin() + index);
  }

  static void fit_bounds(slot& above) {
    const node& below = *above.below;
    above.bounds = below.slots[0].bounds;
    for (std::size_t index = 1; index < below.count; ++index) {
      for (std::size_t low = 0; low != Width; low += 2) {
        above.bounds[low] = std::min(above.bounds[low], below.slots[index].bounds[low]);
        above.bounds[low + 1] = std::max(above.bounds[low + 1], below.slots[index].bounds[low + 1]);
      }
    }
  }

  static void adopt(node& parent, std::size_t index, std::unique_ptr<node> added) {
    slot& opened = open_slot(parent, index);
    opened.below = added.get();
    fit_bounds(opened);
    const slot& least = added->slots[0];
    const place first =
        added->children.empty() ? place{least.bounds, least.clause->number} : added->children.front().first;
    parent.children.insert(parent.children.begin() + index, {first, std::move(added)});
  }

  static void split_child(node& parent, std::size_t index) {
    node& full = *parent.children[index].owned;
    auto rest = std::make_unique<node>();
    rest->count = full.count = capacity / 2;
    std::copy_n(full.slots.begin() + full.count, rest->count, rest->slots.begin());
    if (!full.children.empty()) {
      std::move(full.children.begin() + full.count, full.children.end(), std::back_inserter(rest->children));
      full.children.resize(full.count);
    }
    fit_bounds(parent.slots[index]);
    adopt(parent, index + 1, std::move(rest));
  }

  static void insert_under(node& top, const place& at, const filed_clause& added) {
    const std::size_t before = entries_up_to(top, at);
    if (top.children.empty()) {
      slot& opened = open_slot(top, before);
      opened.bounds = at.corners;
      opened.clause = &added;
      return;
    }
    if (before == 0) top.children.front().first = at;
    const std::size_t index = before == 0 ? 0 : before - 1;
    node& below = *top.children[index].owned;
    insert_under(below, at, added);
    if (below.count == capacity) return split_child(top, index);
    fit_bounds(top.slots[index]);
  }

  // Nodes go when they are empty and are not merged before: the height stays within that of the fullest tree.
  static void erase_under(node& top, const place& at) {
    const std::size_t index = entries_up_to(top, at) - 1;
    if (top.children.empty()) return close_slot(top, index);
    node& below = *top.children[index].owned;
    erase_under(below, at);
    if (below.count == 0) return close_slot(top, index);
    fit_bounds(top.slots[index]);
  }

  std::unique_ptr<node> root_ = std::make_unique<node>();
};

}  // namespace

std::unique_ptr<box_tree> box_tree::make(std::size_t dimensions) {
  static_assert(max_dimensions == 4);
  if (dimensions == 0) return std::make_unique<fixed_box_tree<0>>();
  if (dimensions == 1) return std::make_unique<fixed_box_tree<2>>();
  if (dimensions == 2) return std::make_unique<fixed_box_tree<4>>();
  if (dimensions == 3) return std::make_unique<fixed_box_tree<6>>();
  return std::make_unique<fixed_box_tree<8>>();
}

}  // namespace meander::matching
