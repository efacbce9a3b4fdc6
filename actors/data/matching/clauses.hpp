#pragma once

// A condition as an OR of ANDs, which is what an index can hold.

#include <vector>

#include "actors/data/matching/condition.hpp"

namespace meander::matching {

/// It points into a condition.
struct constraint {
  const subject* tested;
  interval keys;
};

/// Has each subject once, in the order of their names.
using clause = std::vector<constraint>;

/// Whenever the condition holds, one of these does. The reverse is true too, unless multiplying out would
/// have made too many: then constraints are left out. Their size is at most in proportion to the condition's.
std::vector<clause> clauses_of(const condition& whole);

}  // namespace meander::matching
