#pragma once

// An expression as it was written, before any choice of how to evaluate it.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <meander/value.hpp>

namespace meander::syntax {

inline constexpr std::size_t max_expression_bytes = std::size_t{64} << 10;
inline constexpr std::size_t max_expression_depth = 128;

/// The comments list the operands. `NOT IN`, `IS NOT NULL` and the like are a `negation` of the plain form.
enum class form : std::uint8_t {
  literal,    ///< None; see node::constant.
  field,      ///< None; see node::name.
  subscript,  ///< An array or object, and an index or name. `a.b` is `a['b']`.

  negation,     ///< One condition.
  conjunction,  ///< Two or more conditions.
  disjunction,

  equal,  ///< Left and right, as for all down to `concatenate`.
  not_equal,
  less,
  less_or_equal,
  greater,
  greater_or_equal,
  add,
  subtract,
  multiply,
  divide,
  remainder,
  concatenate,

  minus,     ///< One number.
  is_null,   ///< One value.
  is_true,   ///< One condition.
  is_false,  ///< One condition.
  between,   ///< The value, the lowest and the highest.
  in,        ///< The value, then the candidates.
  like,      ///< The text and the pattern; node::name is the escape character, if any.

  searched_case,  ///< Pairs of condition and result, then the result of ELSE.
  simple_case,    ///< The value, pairs of candidate and result, then the result of ELSE.
  cast,           ///< One value, then any precision and scale as literals; see node::target.
  try_cast,
  coalesce,  ///< One or more values.
  call,      ///< The arguments; node::name is the function, in lower case.
};

enum class cast_type : std::uint8_t { boolean, integer, real, decimal, text, timestamp };

struct node {
  syntax::form form = form::literal;
  std::vector<node> operands;
  std::string name;
  /// Its text belongs to the tree's arena.
  value constant;
  cast_type target = cast_type::boolean;
  /// Where it is in the text, in characters from 1.
  std::size_t column = 1;
  /// The longest way down to a leaf. It is bounded, so the tree can be walked by recursion.
  std::size_t height = 0;
};

struct tree {
  node root;
  std::string normal_form;
};

/// A call of an aggregate function, which the enclosing tree reads as the field `field`.
struct aggregate {
  std::string function;
  std::vector<tree> arguments;
  std::string field;
};

struct parsed {
  tree whole;
  std::vector<aggregate> aggregates;
};

/// Throws `expression_error`. The text of literals goes to `memory`.
parsed parse(std::string_view text, const std::vector<std::string>& aggregate_names, arena& memory);

}  // namespace meander::syntax
