#pragma once

// Evaluates an expression for a block of rows at once: one tight loop for each operator, in place of a call
// for each operator and row. Every operand is evaluated, needed or not. So a block may throw where none of
// its rows would, but any results that it gives are theirs.

#include <cstddef>
#include <cstdint>

#include <meander/expression.hpp>

#include "actors/engine/expr/syntax.hpp"

namespace meander {

/// Consecutive rows of one shape.
struct row_block {
  const value* cells;
  std::size_t count;
  std::size_t width;
  const shape& slots;
  /// As in term_scope.
  const std::int32_t* cell_of_slot;
};

/// Whether all of its operators are cheap, and build no text.
bool fits_blocks(const syntax::node& node);

/// Requires fits_blocks(), and at most `evaluator::block_rows` rows. Sets every `stride`th of `results`.
void evaluate_block(const syntax::node& node, const row_block& rows, value* results, std::size_t stride);

}  // namespace meander
