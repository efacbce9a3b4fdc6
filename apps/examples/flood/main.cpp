#include <meander/plugin.hpp>

#include "components.hpp"

MEANDER_PLUGIN(registry) {
  registry.add(meander::flood::tridiagonal_type());
  meander::flood::add_forecast_types(registry);
}
