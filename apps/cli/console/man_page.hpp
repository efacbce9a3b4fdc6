#pragma once

#include <string>
#include <vector>

#include "apps/setup/command.hpp"

namespace meander {

/// meander(1), in roff.
std::string man_page(const std::vector<command>& commands);

}  // namespace meander
