#pragma once

// A syntax tree made ready to evaluate: its fields are numbered, and its literal arguments are worked on.

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "actors/engine/expr/syntax.hpp"

namespace meander {

struct function;

struct term {
  // As in syntax::node.
  syntax::form form = syntax::form::literal;
  syntax::cast_type target = syntax::cast_type::boolean;
  value constant;
  std::vector<term> operands;

  /// Of a field.
  std::size_t slot = 0;
  /// Of LIKE.
  std::string escape;
  /// Of a call, with what function::prepare returned.
  const function* called = nullptr;
  std::shared_ptr<const void> prepared;
  /// Of IN, if each candidate is a literal number or text: those two kinds, each in order.
  std::shared_ptr<const std::array<std::vector<value>, 2>> sorted;
};

/// Adds the fields that the node reads to `slots`. The term points to the node's literals. Throws
/// `expression_error` for a literal that its function refuses, such as a malformed regular expression.
term compile(const syntax::node& node, std::vector<std::string>& slots);

// The operators that need more than their operands' values. They throw `record_error`.

value apply_cast(const term& cast, value original, arena& memory);
/// Requires term::sorted.
value is_listed(const term& in, value subject);

}  // namespace meander
