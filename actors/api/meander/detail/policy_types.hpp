#pragma once

// Turns a user's class into a policy_type.

#include <memory>
#include <string>
#include <utility>

#include <meander/detail/component_types.hpp>

namespace meander::detail {

template <class Policy>
policy_type describe_policy(std::string name, std::string summary) {
  using settings = typename options_of<Policy>::type;
  constexpr bool takes_options = !std::is_same_v<settings, no_options>;
  constexpr bool fits =
      std::is_convertible_v<Policy*, meander::policy*> &&
      (takes_options ? has_fields<settings> && std::is_constructible_v<Policy, const settings&>
                     : std::is_default_constructible_v<Policy>);
  static_assert(fits,
                "meander: a policy derives from meander::policy and overrides observe(); if it names an "
                "`options` struct, that needs MEANDER_FIELDS, and the policy a constructor from it");
  const auto configure = [](const component_setup& setup) -> policy_maker {
    const auto chosen = std::make_shared<settings>();
    blueprint unused;
    option_reader(setup, unused).read_fields(setup.options, *chosen);
    return [chosen]() -> std::shared_ptr<meander::policy> {
      if constexpr (!fits) {
        return nullptr;
      } else if constexpr (takes_options) {
        return std::make_shared<Policy>(*chosen);
      } else {
        return std::make_shared<Policy>();
      }
    };
  };
  return {std::move(name), std::move(summary), describe_options<settings>(), configure};
}

}  // namespace meander::detail
