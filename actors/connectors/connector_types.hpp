#pragma once

#include <meander/blueprint.hpp>

namespace meander {

component_type file_source_type();
component_type file_sink_type();
component_type http_source_type();
component_type http_sink_type();
component_type mqtt_source_type();
component_type mqtt_sink_type();
component_type subscribe_type();
component_type publish_type();
component_type lookup_type();
component_type generate_type();
component_type discard_type();

}  // namespace meander
