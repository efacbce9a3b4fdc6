#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <meander/blueprint.hpp>
#include <meander/table.hpp>

namespace meander::atmosphere {

/// All that a source has, whatever its view. A viewer offers these to choose from.
struct menu {
  static option_help help();
  /// Makes a source's blueprint fit for rows that went through attached_to().
  static void declare(blueprint& source);

  /// The rows with the further fields `all_species` and `all_levels`.
  records_ptr attached_to(const records& rows) const;

  std::vector<std::string> species;
  std::vector<std::int64_t> levels;
};

}  // namespace meander::atmosphere
