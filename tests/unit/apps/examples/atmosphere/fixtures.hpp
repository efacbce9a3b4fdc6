#pragma once

#include <gmock/gmock.h>

#include <meander/testing.hpp>

#include "apps/examples/atmosphere/components.hpp"

namespace meander::atmosphere {

using testing::ElementsAre;
using testing::HasSubstr;
using numbers = std::vector<double>;

struct spectrum {
  numbers coefficients;
};
MEANDER_FIELDS(spectrum, coefficients)

struct plain_grid {
  numbers grid;
};
MEANDER_FIELDS(plain_grid, grid)

inline catalog plugin_types() {
  catalog types;
  for (auto make : {atmosphere_model_type, grib_source_type, spec2grid_type, grid_reduce_type})
    types.add(make());
  return types;
}

inline test_component component(const std::string& type, std::initializer_list<setting> settings = {}) {
  return {plugin_types(), type, settings};
}

inline numbers grid_of(const numbers& coefficients) {
  test_component transform = component("spec2grid");
  transform.feed(spectrum{coefficients});
  return transform.take<plain_grid>().at(0).grid;
}

inline numbers random_numbers(std::size_t count) {
  random_bits random(count);
  numbers made(count);
  for (double& each : made) each = random.fraction() - 0.5;
  return made;
}

}  // namespace meander::atmosphere
