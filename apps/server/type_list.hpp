#pragma once

// The types of components and policies with their options, for `meander types` and GET /v1/types.

#include <string>
#include <vector>

#include "actors/control/node/node_settings.hpp"

namespace meander {

struct type_entry {
  std::string name;
  bool is_policy = false;
  std::string plugin;  ///< Empty for a built-in type.
  std::string summary;
  std::vector<option_help> options;
};

/// Components and then policies, each by name.
std::vector<type_entry> list_types(const installed_types& installed);

std::string types_report(const std::vector<type_entry>& types);
std::string types_json(const std::vector<type_entry>& types);

}  // namespace meander
