#pragma once

// What is wanted across one link, in one direction. SIENA keeps one predicate for a link,
// which on a graph with cycles draws events along branches that lead to nobody. Here each selector names the
// sources whose trees cross the link on their way to it.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "actors/broker/matching/matcher.hpp"
#include "actors/broker/overlay/broker_messages.hpp"

namespace meander::overlay {

class interest_table {
 public:
  using visitor = std::function<void(const selector&, const source_set&)>;

  /// Those of `sources` for which nothing here is known to cover `wanted`.
  source_set uncovered(const selector& wanted, source_set sources);
  void add(const selector& wanted, const source_set& sources);
  /// The selector of that text, which is parsed only if it is not here.
  selector parse(const std::string& text) const;
  /// Makes these the whole table, and returns whether that ended any interest.
  bool replace(const std::vector<advertisement>& advertisements);

  bool wants_any_from(broker_index source) const { return sources_.has(source); }
  bool wants(broker_index source, value event);

  std::size_t size() const { return entries_.size(); }
  void for_each(const visitor& visit) const;
  std::vector<advertisement> advertisements() const;
  bool is_like(const interest_table& other) const;

 private:
  struct entry {
    selector wanted;
    source_set sources;
  };

  std::map<std::string, matcher::id> ids_;
  std::map<matcher::id, entry> entries_;
  matcher::id last_id_ = 0;
  matcher index_;
  std::vector<matcher::id> found_;
  /// The sources that any entry names, and some that all do.
  source_set sources_;
  source_set common_sources_ = source_set::everyone();
};

}  // namespace meander::overlay
