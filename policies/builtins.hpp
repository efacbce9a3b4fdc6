#pragma once

#include <string>
#include <utility>
#include <vector>

#include <meander/registry.hpp>

namespace meander::policies {

/// Adds a policy with the meaning of each option, of which the registry knows only the kind. An option that
/// is not listed is refused.
template <class Policy>
void add_described(registry& types, const std::string& name, std::string summary,
                   std::vector<option_help> meanings) {
  catalog drafts;
  registry(drafts).policy<Policy>(name, std::move(summary));
  policy_type type = *drafts.find_policy(name);
  type.options = std::move(meanings);
  types.add(std::move(type));
}

void add_autoscale(registry& types);
void add_balance(registry& types);
void add_locality(registry& types);
void add_switch(registry& types);
void add_broker_placement(registry& types);

}  // namespace meander::policies
