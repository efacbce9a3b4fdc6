#pragma once

// The functions of the language. To add one, add a row to one of the tables, and to
// docs/reference/expressions.md.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "actors/engine/expr/syntax.hpp"

namespace meander {

/// One application of a function. The accessors throw `record_error` for an argument of another kind.
struct invocation {
  std::string_view name;
  std::span<const value> arguments;
  arena& memory;
  /// What function::prepare returned.
  const void* prepared;

  bool has(std::size_t index) const { return index < arguments.size(); }
  value number(std::size_t index) const;
  /// Also takes a whole real.
  std::int64_t integer(std::size_t index) const;
  std::string_view text(std::size_t index) const;

  /// A copy, as a result.
  value new_text(std::string_view content) const;
  [[noreturn]] void refuse(std::size_t index, std::string_view needed) const;
};

/// What is known of a result before any record is seen. It may always be NULL.
enum class yields : std::uint8_t {
  any,
  condition,
  integer,
  real,
  text,
  timestamp,
  array,
  number,      ///< Of the first argument's type.
  arithmetic,  ///< What the sum of the arguments would be.
  first,       ///< The first argument, or NULL.
  argument,    ///< One of the arguments.
};

struct function {
  static constexpr std::size_t any_number = SIZE_MAX;

  std::string_view name;
  std::size_t least_arguments;
  std::size_t most_arguments;
  yields result;
  value (*apply)(const invocation&);
  /// Otherwise a NULL argument makes the result NULL.
  bool takes_nulls = false;
  /// Works on literal arguments once, when the expression is parsed. Throws `expression_error`.
  std::shared_ptr<const void> (*prepare)(const syntax::node& call) = nullptr;
};

std::span<const function> math_functions();
std::span<const function> text_functions();
std::span<const function> regexp_functions();
std::span<const function> time_functions();

/// Takes a name in lower case. Null if there is none.
const function* find_function(std::string_view name);
std::vector<std::string> function_names();

// These throw `expression_error`.
void check_argument_count(const function& called, const syntax::node& call);
/// `role` names the argument, as in "pattern".
std::string_view literal_text(const syntax::node& call, std::size_t index, std::string_view role);

}  // namespace meander
