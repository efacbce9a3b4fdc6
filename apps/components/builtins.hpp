#pragma once

#include <meander/blueprint.hpp>

namespace meander {

component_type generate_type();
component_type filter_type();
component_type map_type();
component_type aggregate_type();
component_type lookup_type();
component_type join_type();
component_type discard_type();

}  // namespace meander
