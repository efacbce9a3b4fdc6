#pragma once

// Infers the types of expressions, and refuses what no record can make right.

#include <meander/data_type.hpp>

#include "actors/engine/expr/syntax.hpp"

namespace meander::syntax {

/// A field may hold anything, so only literals, operators and functions count. Throws `expression_error`.
void check_types(const node& root);
/// The same, and the whole must be a condition.
void check_condition(const node& root);
/// Refuses nothing: an operand of the wrong type makes bad records, which `on_error` deals with.
data_type infer_type(const node& root, const field_types& fields);

}  // namespace meander::syntax
