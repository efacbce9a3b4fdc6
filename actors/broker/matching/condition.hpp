#pragma once

// A selector reduced to when it is true: AND and OR over tests of the form "this subject's key is in this
// set". There is no NOT and no third truth value left, since `NOT a < 5` is true just for the numbers from 5
// up.

#include <cstdint>
#include <memory>
#include <vector>

#include "actors/broker/matching/key_set.hpp"
#include "actors/broker/matching/subject.hpp"

namespace meander::matching {

struct condition {
  enum class kind : std::uint8_t { all, any, test };

  kind type = kind::all;
  /// Of `all` and `any`. No part is of the same kind, and no two tests among them have the same subject.
  std::vector<condition> parts;
  /// Of a test.
  subject tested;
  key_set keys;
};

/// `literals` owns the node's text. Throws `expression_error`.
condition reduce(const syntax::node& root, const std::shared_ptr<const arena>& literals);

bool holds(const condition& wanted, value event);

/// True only if `wide` holds whenever `narrow` does. Gives up after a bounded amount of work.
bool implies(const condition& narrow, const condition& wide);

}  // namespace meander::matching
