#include "builtins.hpp"

namespace meander {

void detail::add_builtin_policies(catalog& types) {
  registry adder(types);
  policies::add_autoscale(adder);
  policies::add_balance(adder);
  policies::add_locality(adder);
  policies::add_switch(adder);
  policies::add_broker_placement(adder);
}

}  // namespace meander
