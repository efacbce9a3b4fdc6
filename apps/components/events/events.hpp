#pragma once

// The components that lead to and from the brokers.

#include <meander/blueprint.hpp>

namespace meander {

component_type publish_type();
component_type subscribe_type();

}  // namespace meander
