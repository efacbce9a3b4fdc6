#include <meander/plugin.hpp>
#include <meander/registry.hpp>

#include "components.hpp"

MEANDER_PLUGIN(registry) {
  registry.add(meander::atmosphere::atmosphere_model_type());
  registry.add(meander::atmosphere::grib_source_type());
  registry.add(meander::atmosphere::spec2grid_type());
  registry.add(meander::atmosphere::grid_reduce_type());
}
