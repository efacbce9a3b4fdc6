#pragma once

// Refuses what no record can make right. A field may hold anything, so only the types of literals, operators
// and functions count. Both throw `expression_error`.

#include "actors/engine/expr/syntax.hpp"

namespace meander::syntax {

void check_types(const node& root);
/// The same, and the whole must be a condition.
void check_condition(const node& root);

}  // namespace meander::syntax
