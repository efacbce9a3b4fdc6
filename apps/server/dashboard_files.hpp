#pragma once

#include <string_view>
#include <vector>

namespace meander {

struct dashboard_file {
  std::string_view name;
  std::string_view bytes;
};

/// The files of apps/dashboard and its libraries. config/cmake/Dashboard.cmake writes the definition.
std::vector<dashboard_file> dashboard_files();

}  // namespace meander
