#pragma once

#include <string_view>

#include <meander/change.hpp>

namespace meander {

/// Whether new settings, or the components of a new branch, have a credential as text: for an option or a
/// header that is meant for one, or inside a URL.
bool spells_out_credential(const change& wanted);

/// Whether the history should leave out this option's value, which cannot be told from a credential.
bool may_hold_credential(std::string_view option);

}  // namespace meander
