#include "actors/broker/matching/route_tree.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace meander::matching {
namespace {

std::uint64_t hash_of(std::string_view key, std::uint32_t length) {
  return std::hash<std::string_view>{}(key.substr(0, length));
}

bool starts_hashed(std::span<const turn> rest) {
  return !rest.empty() && rest.front().length != turn::range;
}

auto fork_for(auto& forks, const turn& next) {
  return std::ranges::find_if(
      forks, [&](const auto& each) { return each.along == next.along && each.length == next.length; });
}

std::pair<std::vector<axis*>, box> boxed(std::span<const turn> ranges) {
  std::vector<axis*> axes;
  box corners{};
  for (std::size_t index = 0; index < std::min(ranges.size(), max_dimensions); ++index) {
    axes.push_back(ranges[index].along);
    corners[2 * index] = rank_of(ranges[index].low);
    corners[2 * index + 1] = rank_of(ranges[index].high);
  }
  return {std::move(axes), corners};
}

}  // namespace

turn::turn(axis& tested, interval keys)
    : along(&tested), low(keys.low.substr(0, max_key_bytes)), high(keys.high.substr(0, max_key_bytes)) {
  if (high.size() < keys.high.size()) high += '\xff';
  // Ranks tell texts apart by their first bytes alone, so an interval of text goes by what its ends share.
  const auto shared = std::ranges::mismatch(low, high).in1 - low.begin();
  if (interval{low, high}.is_single()) {
    length = whole_key;
  } else if (low.front() == static_cast<char>(family::text) && shared > 1) {
    length = static_cast<std::uint32_t>(shared);
  }
}

void route_tree::find(frontier& search) const {
  for (const filed_clause* each : few_) {
    if (each != nullptr) search.note_lead(*each);
  }
  if (!forked_) return;
  for (const fork& each : forked_->hashed) {
    search.note(visit_fork, &each, 0, hash_of(search.read(*each.along).key, each.length));
  }
  for (const range_group& each : forked_->ranges) {
    box inner{};
    for (std::size_t index = 0; index < each.axes.size(); ++index) {
      const axis& read = search.read(*each.axes[index]);
      inner[2 * index] = read.low;
      inner[2 * index + 1] = read.high;
    }
    each.boxes->find(inner, search);
  }
}

bool route_tree::visit_fork(frontier& search, const void* noted, std::uint64_t hash) {
  const auto& children = static_cast<const fork*>(noted)->children;
  if (const auto child = children.find(hash); child != children.end()) child->second.find(search);
  return false;
}

void route_tree::insert(const filed_clause& added, std::size_t depth) {
  if (!forked_) {
    if (few_.back() == nullptr) {
      *std::ranges::find(few_, nullptr) = &added;
      return;
    }
    forked_ = std::make_unique<forks>();
    for (const filed_clause* each : std::exchange(few_, {})) insert(*each, depth);
  }
  const auto rest = std::span{added.turns}.subspan(depth);
  if (starts_hashed(rest)) {
    const turn& next = rest.front();
    auto found = fork_for(forked_->hashed, next);
    if (found == forked_->hashed.end()) found = forked_->hashed.insert(found, {next.along, next.length, {}});
    found->children[hash_of(next.low, next.length)].insert(added, depth + 1);
  } else {
    const auto [axes, corners] = boxed(rest);
    auto found = std::ranges::find(forked_->ranges, axes, &range_group::axes);
    if (found == forked_->ranges.end())
      found = forked_->ranges.insert(found, {axes, box_tree::make(axes.size())});
    found->boxes->insert(corners, added);
  }
}

void route_tree::erase(const filed_clause& removed, std::size_t depth) {
  if (!forked_) {
    std::fill(std::remove(few_.begin(), few_.end(), &removed), few_.end(), nullptr);
    return;
  }
  const auto rest = std::span{removed.turns}.subspan(depth);
  if (starts_hashed(rest)) {
    const auto found = fork_for(forked_->hashed, rest.front());
    const std::uint64_t hash = hash_of(rest.front().low, rest.front().length);
    route_tree& child = found->children.at(hash);
    child.erase(removed, depth + 1);
    if (child.empty()) found->children.erase(hash);
    if (found->children.empty()) forked_->hashed.erase(found);
  } else {
    const auto [axes, corners] = boxed(rest);
    const auto found = std::ranges::find(forked_->ranges, axes, &range_group::axes);
    found->boxes->erase(corners, removed);
    if (found->boxes->empty()) forked_->ranges.erase(found);
  }
  if (forked_->hashed.empty() && forked_->ranges.empty()) forked_.reset();
}

}  // namespace meander::matching
