#include "actors/data/matching/route_tree.hpp"

#include <algorithm>
#include <utility>

namespace meander::matching {
namespace {

constexpr std::size_t most_unindexed = 4;

void sort_turns(std::vector<turn>& turns) {
  std::sort(turns.begin(), turns.end(), [](const turn& left, const turn& right) {
    return std::pair(left.length, left.along->number) < std::pair(right.length, right.along->number);
  });
}

bool forks_next(const route& rest) {
  return !rest.turns.empty() && rest.turns.back().length != turn::range;
}

auto fork_for(auto& forks, const turn& next) {
  return std::ranges::find_if(
      forks, [&](const auto& each) { return each.along == next.along && each.length == next.length; });
}

/// Of a route that has only ranges left.
std::pair<std::vector<axis*>, box_tree::entry> boxed(const route& rest) {
  std::vector<axis*> axes;
  box_tree::entry made{.id = rest.id, .owner = rest.owner};
  for (std::size_t index = 0; index < std::min(rest.turns.size(), max_dimensions); ++index) {
    axes.push_back(rest.turns[index].along);
    made.corners[2 * index] = rest.turns[index].low;
    made.corners[2 * index + 1] = rest.turns[index].high;
  }
  return {std::move(axes), made};
}

}  // namespace

turn::turn(axis& tested, interval keys) : along(&tested) {
  // Ranks tell texts apart by their first bytes alone, so an interval of text goes by what its ends share.
  const auto shared = std::ranges::mismatch(keys.low, keys.high).in1 - keys.low.begin();
  if (keys.is_single()) {
    length = whole_key;
  } else if (keys.low.front() == static_cast<char>(family::text) && shared > 1) {
    length = static_cast<std::uint32_t>(shared);
  }
  low = length == range ? rank_of(keys.low) : hash_of(keys.low, length);
  high = rank_of(keys.high);
}

void route_tree::insert(route added) {
  sort_turns(added.turns);
  place(std::move(added));
}

void route_tree::erase(route removed) {
  sort_turns(removed.turns);
  unplace(std::move(removed));
}

void route_tree::place(route added) {
  if (!forked_) {
    added.turns.shrink_to_fit();
    few_.push_back(std::move(added));
    if (few_.size() <= most_unindexed) return;
    forked_ = std::make_unique<forks>();
    for (route& each : std::exchange(few_, {})) place(std::move(each));
  } else if (forks_next(added)) {
    const turn next = added.turns.back();
    added.turns.pop_back();
    auto found = fork_for(forked_->hashed, next);
    if (found == forked_->hashed.end()) found = forked_->hashed.insert(found, {next.along, next.length, {}});
    found->children[next.low].place(std::move(added));
  } else {
    const auto [axes, entry] = boxed(added);
    auto found = std::ranges::find(forked_->ranges, axes, &range_group::axes);
    if (found == forked_->ranges.end()) found = forked_->ranges.insert(found, {axes, box_tree(axes.size())});
    found->boxes.insert(entry);
  }
}

void route_tree::unplace(route removed) {
  if (!forked_) {
    std::erase_if(few_, [&](const route& each) { return each.id == removed.id; });
    return;
  }
  if (forks_next(removed)) {
    const turn next = removed.turns.back();
    removed.turns.pop_back();
    const auto found = fork_for(forked_->hashed, next);
    if (found == forked_->hashed.end()) return;
    auto child = found->children.find(next.low);
    if (child == found->children.end()) return;
    child.value().unplace(std::move(removed));
    if (child->second.empty()) found->children.erase(next.low);
    if (found->children.empty()) forked_->hashed.erase(found);
  } else {
    const auto [axes, entry] = boxed(removed);
    const auto found = std::ranges::find(forked_->ranges, axes, &range_group::axes);
    if (found == forked_->ranges.end()) return;
    found->boxes.erase(entry);
    if (found->boxes.empty()) forked_->ranges.erase(found);
  }
  if (forked_->hashed.empty() && forked_->ranges.empty()) forked_.reset();
}

}  // namespace meander::matching
