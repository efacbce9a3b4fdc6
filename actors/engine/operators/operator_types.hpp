#pragma once

#include <meander/blueprint.hpp>

namespace meander {

component_type filter_type();
component_type map_type();
component_type aggregate_type();
component_type join_type();

}  // namespace meander
