#pragma once

// Evaluates an expression a vector at a time. An operator runs a typed kernel if one fits its operands, and
// otherwise applies its scalar form to each selected row. CASE, AND, OR, IN, COALESCE and calls select the
// rows that need each operand, so a row fails just where it would if it were alone. Rows that are not
// selected, or have failed, hold values without meaning.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <meander/step.hpp>

#include "actors/engine/expr/term.hpp"
#include "actors/engine/expr/vectors.hpp"

namespace meander {

struct vector_scope {
  /// At most kernels::vector_rows.
  std::size_t size = 1;
  /// One for each of the term's slots.
  std::span<const kernels::vector> slots;
  arena& memory;
  std::size_t most_bytes = SIZE_MAX;
  /// Whether an operator whose operands are constants is applied once. Otherwise each row takes at least
  /// the memory that it would alone.
  bool folds_constants = true;
  /// Whether results must be booleans or NULL. They are then a condition (see vectors.hpp).
  bool is_condition = false;
};

struct vector_results {
  /// May be a view of a slot.
  kernels::vector values;
  /// The first failure of each row that has one, by rising row.
  std::vector<step_output::rejection> failures;
};

/// Nothing if it was given up because `memory` grew beyond `most_bytes`.
std::optional<vector_results> evaluate_vector(const term& root, const vector_scope& scope);

/// A vector of one, whose fields are constants. `cell_of_slot` has an index into `cells` for each slot, or -1
/// if the record lacks that field. Throws `record_error`.
value evaluate_record(const term& root, const value* cells, const std::int32_t* cell_of_slot, arena& memory);

}  // namespace meander
