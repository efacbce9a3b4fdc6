#pragma once

// What `meander explain` prints.

#include <string>

#include "actors/engine/plan/typed_plan.hpp"

namespace meander {

std::string plan_report(const typed_plan& plan);
std::string json_text(const typed_plan& plan);

}  // namespace meander
