#pragma once

#include <meander/blueprint.hpp>

namespace meander {

component_type file_source_type();
component_type file_sink_type();

}  // namespace meander
