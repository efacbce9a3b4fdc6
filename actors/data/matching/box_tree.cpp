#include "actors/data/matching/box_tree.hpp"

#include <algorithm>
#include <iterator>

namespace meander::matching {
namespace {

constexpr std::size_t most_entries = 16;

/// The coordinate that differs in the highest bit decides.
bool in_z_order(const box_tree::entry& left, const box_tree::entry& right) {
  std::size_t decisive = 0;
  std::uint64_t widest = 0;
  for (std::size_t index = 0; index < left.corners.size(); ++index) {
    const std::uint64_t difference = left.corners[index] ^ right.corners[index];
    if (widest < difference && widest < (widest ^ difference)) {
      widest = difference;
      decisive = index;
    }
  }
  return widest == 0 ? left.id < right.id : left.corners[decisive] < right.corners[decisive];
}

template <class Item>
std::vector<Item> cut_off(std::vector<Item>& items, std::size_t kept) {
  if (items.empty()) return {};
  std::vector<Item> rest(std::make_move_iterator(items.begin() + kept), std::make_move_iterator(items.end()));
  items.resize(kept);
  items.shrink_to_fit();
  return rest;
}

}  // namespace

std::size_t box_tree::place_of(const node& parent, const entry& sought) {
  return std::upper_bound(parent.entries.begin(), parent.entries.end(), sought, in_z_order) -
         parent.entries.begin();
}

void box_tree::open_slot(node& parent, std::size_t index, const entry& first) {
  parent.bounds.insert(parent.bounds.begin() + index * width_, first.corners.begin(),
                       first.corners.begin() + width_);
  parent.entries.insert(parent.entries.begin() + index, first);
}

void box_tree::close_slot(node& parent, std::size_t index) {
  parent.bounds.erase(parent.bounds.begin() + index * width_, parent.bounds.begin() + (index + 1) * width_);
  parent.entries.erase(parent.entries.begin() + index);
  if (!parent.children.empty()) parent.children.erase(parent.children.begin() + index);
}

void box_tree::fit_bounds(node& parent, std::size_t index) {
  const std::vector<std::uint64_t>& inner = parent.children[index].bounds;
  for (std::size_t side = 0; side < width_; ++side) {
    std::uint64_t furthest = inner[side];
    for (std::size_t each = side; each < inner.size(); each += width_) {
      furthest = side % 2 == 0 ? std::min(furthest, inner[each]) : std::max(furthest, inner[each]);
    }
    parent.bounds[index * width_ + side] = furthest;
  }
}

void box_tree::split_child(node& parent, std::size_t index) {
  node& full = parent.children[index];
  const std::size_t kept = full.entries.size() / 2;
  node rest{cut_off(full.bounds, kept * width_), cut_off(full.entries, kept), cut_off(full.children, kept)};
  open_slot(parent, index + 1, rest.entries.front());
  parent.children.insert(parent.children.begin() + index + 1, std::move(rest));
  fit_bounds(parent, index);
  fit_bounds(parent, index + 1);
}

void box_tree::insert_under(node& top, const entry& added) {
  const std::size_t place = place_of(top, added);
  if (top.children.empty()) {
    if (place == 0 || in_z_order(top.entries[place - 1], added)) open_slot(top, place, added);
    return;
  }
  if (place == 0) top.entries.front() = added;
  const std::size_t index = place == 0 ? 0 : place - 1;
  insert_under(top.children[index], added);
  if (top.children[index].entries.size() == most_entries) return split_child(top, index);
  fit_bounds(top, index);
}

void box_tree::insert(const entry& added) {
  insert_under(root_, added);
  if (root_.entries.size() < most_entries) return;
  node above;
  open_slot(above, 0, root_.entries.front());
  above.children.push_back(std::move(root_));
  root_ = std::move(above);
  split_child(root_, 0);
}

// Nodes go when they are empty and are not merged before: the height stays within that of the fullest tree.
void box_tree::erase_under(node& top, const entry& removed) {
  const std::size_t place = place_of(top, removed);
  if (place == 0) return;
  const std::size_t index = place - 1;
  if (top.children.empty()) {
    if (!in_z_order(top.entries[index], removed)) close_slot(top, index);
    return;
  }
  erase_under(top.children[index], removed);
  if (top.children[index].entries.empty()) return close_slot(top, index);
  fit_bounds(top, index);
}

void box_tree::erase(const entry& removed) {
  erase_under(root_, removed);
  while (root_.children.size() == 1) root_ = node(std::move(root_.children.front()));
}

}  // namespace meander::matching
