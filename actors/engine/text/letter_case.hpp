#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "actors/engine/text/cells.hpp"

namespace meander {

/// Gives a column the spelling of one of `names`, if only letter case differs and nothing else could be
/// meant.
inline void respell_columns(std::vector<std::string>& columns, const std::vector<std::string>& names) {
  const std::set<std::string> known(names.begin(), names.end());
  for (std::string& column : columns) {
    if (known.contains(column)) continue;
    const auto is_alike = [&](const std::string& name) { return same_but_for_case(name, column); };
    if (std::ranges::count_if(known, is_alike) == 1 && std::ranges::count_if(columns, is_alike) == 1)
      column = *std::ranges::find_if(known, is_alike);
  }
}

}  // namespace meander
