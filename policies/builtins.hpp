#pragma once

#include <meander/registry.hpp>

namespace meander::policies {

void add_autoscale(registry& types);
void add_balance(registry& types);
void add_locality(registry& types);
void add_switch(registry& types);
void add_broker_placement(registry& types);

}  // namespace meander::policies
