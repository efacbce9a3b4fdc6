#pragma once

// What an `expression` holds: its syntax tree, and the same tree as closures that evaluate it.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <meander/expression.hpp>

#include "actors/engine/expr/syntax.hpp"

namespace meander {

/// One row, as a term sees it.
struct term_scope {
  const value* cells;
  /// For each of expression_program::slots: an index into `cells`, or -1 if the row lacks that field.
  const std::int32_t* cell_of_slot;
  arena& memory;
};

class term {
 public:
  virtual ~term() = default;
  virtual value evaluate(const term_scope& row) const = 0;
};

using term_ptr = std::unique_ptr<const term>;

struct expression_program {
  /// For messages.
  std::string text;
  std::shared_ptr<const arena> literals;
  syntax::tree tree;
  std::vector<aggregate_call> aggregates;
  /// The fields that it reads, those that stand for aggregate calls included.
  std::vector<std::string> slots;
  /// The same without those.
  std::vector<std::string> fields;
  term_ptr root;
  bool fits_vectors = false;
};

/// Adds the fields that the node reads to `slots`. The term points to the node's literals. Throws
/// `expression_error` for a literal that its function refuses, such as a malformed regular expression.
term_ptr compile(const syntax::node& node, std::vector<std::string>& slots);

}  // namespace meander
