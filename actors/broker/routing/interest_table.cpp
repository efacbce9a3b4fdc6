#include "actors/broker/routing/interest_table.hpp"

#include <algorithm>

#include <meander/error.hpp>

namespace meander::overlay {

source_set interest_table::uncovered(const selector& wanted, source_set sources) {
  if (const auto same = ids_.find(wanted.text()); same != ids_.end()) {
    sources = sources - entries_.at(same->second).sources;
  }
  if (sources.empty()) return sources;
  const auto cover = index_.find_cover(wanted);
  return cover ? sources - entries_.at(*cover).sources : sources;
}

void interest_table::add(const selector& wanted, const source_set& sources) {
  sources_ = sources_ | sources;
  const auto [named, is_new] = ids_.try_emplace(wanted.text(), last_id_ + 1);
  if (!is_new) {
    source_set& known = entries_.at(named->second).sources;
    known = known | sources;
    return;
  }
  entries_.emplace(++last_id_, entry{wanted, sources});
  index_.add(last_id_, wanted);
  common_sources_ = common_sources_ & sources;
}

selector interest_table::parse(const std::string& text) const {
  if (const auto known = ids_.find(text); known != ids_.end()) return entries_.at(known->second).wanted;
  try {
    return selector::parse(text);
  } catch (const job_error&) {
    // From another version of the language. Too many events do no harm, as the subscriber's broker filters
    // too.
    return selector::parse("");
  }
}

bool interest_table::replace(const std::vector<advertisement>& advertisements) {
  std::map<matcher::id, source_set> kept;
  for (const advertisement& each : advertisements) {
    const selector wanted = parse(each.selector);
    add(wanted, each.sources);
    source_set& sources = kept[ids_.at(wanted.text())];
    sources = sources | each.sources;
  }
  bool has_shrunk = false;
  sources_ = {};
  common_sources_ = source_set::everyone();
  for (auto at = entries_.begin(); at != entries_.end();) {
    const source_set sources = kept[at->first];
    has_shrunk = has_shrunk || sources != at->second.sources;
    if (sources.empty()) {
      index_.remove(at->first);
      ids_.erase(at->second.wanted.text());
      at = entries_.erase(at);
      continue;
    }
    (at++)->second.sources = sources;
    sources_ = sources_ | sources;
    common_sources_ = common_sources_ & sources;
  }
  return has_shrunk;
}

bool interest_table::wants(broker_index source, value event) {
  if (common_sources_.has(source)) return index_.matches_any(event);
  index_.match(event, found_);
  return std::any_of(found_.begin(), found_.end(),
                     [&](matcher::id each) { return entries_.at(each).sources.has(source); });
}

void interest_table::for_each(const visitor& visit) const {
  for (const auto& [id, each] : entries_) visit(each.wanted, each.sources);
}

std::vector<advertisement> interest_table::advertisements() const {
  std::vector<advertisement> all;
  all.reserve(size());
  for (const auto& [id, each] : entries_) all.push_back({each.wanted.text(), each.sources});
  return all;
}

bool interest_table::is_like(const interest_table& other) const {
  return std::equal(ids_.begin(), ids_.end(), other.ids_.begin(), other.ids_.end(),
                    [&](auto& ours, auto& theirs) {
                      return ours.first == theirs.first &&
                             entries_.at(ours.second).sources == other.entries_.at(theirs.second).sources;
                    });
}

}  // namespace meander::overlay
