#pragma once

// Evaluates an expression a vector at a time: one tight loop for each operator, in place of a call for each
// operator and row. Every operand is evaluated, needed or not. So a vector may fail where none of its rows
// would, but any results that it gives are theirs.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <meander/detail/columns.hpp>

#include "actors/engine/expr/program.hpp"

namespace meander {

/// Whether all of its operators are cheap, and build no text.
bool fits_vectors(const syntax::node& node);

// These take a dense column for each slot. They give nothing if the rows must be evaluated one by one.

std::optional<detail::column> evaluate_vectors(const expression_program& program,
                                               std::span<const detail::column> inputs, std::size_t rows);
/// The rows for which a condition is true.
std::optional<std::vector<std::uint32_t>> match_vectors(const expression_program& program,
                                                        std::span<const detail::column> inputs,
                                                        std::size_t rows);

}  // namespace meander
