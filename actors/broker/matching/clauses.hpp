#pragma once

// A condition as an OR of ANDs, which is what an index can hold.

#include <vector>

#include "actors/broker/matching/condition.hpp"

namespace meander::matching {

/// It points into a condition.
struct constraint {
  const subject* tested;
  interval keys;
};

/// Has each subject once, in the order of their names.
using clause = std::vector<constraint>;

/// Whenever the condition holds, one of the clauses does.
struct clause_list {
  std::vector<clause> clauses;
  /// The reverse is true too. Otherwise constraints were left out, since multiplying out made too many.
  bool is_exact = true;
};

/// Its size is at most in proportion to the condition's.
clause_list clauses_of(const condition& whole);

}  // namespace meander::matching
