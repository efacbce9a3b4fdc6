#pragma once

#include <meander/registry.hpp>

namespace meander::flood {

/// `tridiagonal`, with its operations `farm` and `data_parallel`.
component_type tridiagonal_type();
/// `river_routing` and `flood_alert`.
void add_forecast_types(registry& types);

}  // namespace meander::flood
