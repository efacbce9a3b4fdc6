#pragma once

#include <meander/change.hpp>

namespace meander {

/// Whether new settings, or the components of a new branch, have a credential as text: for an option or a
/// header that is meant for one, or inside a URL.
bool spells_out_credential(const change& wanted);

}  // namespace meander
