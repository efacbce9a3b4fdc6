#pragma once

#include <string>
#include <vector>

#include "apps/meander/command.hpp"

namespace meander {

/// meander(1), in roff.
std::string man_page(const std::vector<command>& commands);

}  // namespace meander
