// A scan's second look, and the undoing of what it concluded about files that have moved since the first.

#include <algorithm>
#include <utility>

#include "actors/connectors/file/file_tracker.hpp"

namespace meander {

file_tracker::generations file_tracker::generations_of(const std::string& origin) {
  generations found;
  for (const found_file& each : folders_.relatives(origin)) {
    if (each.path == origin || folders_.is_generation(each.path, origin))
      found[each.path] = each.details.identity;
  }
  return found;
}

/// The affected origins whose rotation has gone on.
std::set<std::string> file_tracker::changed_since_listing() {
  using family = std::map<std::string, file_details>;
  const auto families_in = [this](const std::vector<found_file>& listing) {
    std::map<std::string, family> families;
    for (const found_file& each : listing) {
      for (const std::string& origin : {each.path, std::string(unrotated(each.path))}) {
        if (affected_.contains(origin)) families[origin].emplace(each.path, each.details);
      }
    }
    return families;
  };
  const auto is_same = [this](const family::value_type& old, const family::value_type& now) {
    // A copy that is filled precedes a truncation. Packing may take minutes, and ends with a removal.
    const bool may_grow = claimed_.contains(old.second.identity) || old.first.ends_with(".gz");
    return old.first == now.first && old.second.identity == now.second.identity &&
           (may_grow ? now.second.size >= old.second.size : now.second.size == old.second.size);
  };
  auto before = families_in(listing_);
  auto after = families_in(pattern_.find(files_, true));
  std::set<std::string> changed;
  for (const std::string& origin : affected_) {
    // A lone file that has only been removed is best read through its descriptor.
    const bool was_removed = before[origin].size() == 1 && after[origin].empty();
    if (!was_removed && !std::ranges::equal(before[origin], after[origin], is_same)) changed.insert(origin);
  }
  return changed;
}

void file_tracker::undo(const std::set<std::string>& origins, const std::vector<followed_file>& before) {
  const auto is_undone = [&](const followed_file& each) { return origins.contains(each.origin); };
  for (followed_file& each : list_.files) {
    if (is_undone(each)) disown(each);
  }
  std::erase_if(list_.files, is_undone);
  for (const followed_file& each : before) {
    if (!is_undone(each)) continue;
    if (auto opened = list_.files.emplace_back(each).opened.lock()) kept_open_.push_back(std::move(opened));
  }
}

}  // namespace meander
