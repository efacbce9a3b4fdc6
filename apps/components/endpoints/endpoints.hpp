#pragma once

#include <meander/blueprint.hpp>

namespace meander {

component_type http_source_type();
component_type http_sink_type();
component_type mqtt_source_type();
component_type mqtt_sink_type();

}  // namespace meander
