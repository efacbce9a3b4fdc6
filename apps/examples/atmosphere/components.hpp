#pragma once

#include <meander/blueprint.hpp>

namespace meander::atmosphere {

component_type atmosphere_model_type();
component_type grib_source_type();
component_type spec2grid_type();
component_type grid_reduce_type();

}  // namespace meander::atmosphere
