#include "apps/client/failure_json.hpp"

#include <algorithm>
#include <array>

#include <meander/error.hpp>
#include <meander/json.hpp>

#include "actors/engine/expr/operators.hpp"

namespace meander {
namespace {

constexpr std::array<std::string_view, 5> kind_names{"unavailable", "damaged", "missing", "conflict",
                                                     "invalid"};

}  // namespace

std::string_view name_of(failure::kind what) {
  return kind_names.at(static_cast<std::size_t>(what));
}

std::optional<failure::kind> failure_kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kind_names, name);
  if (found == kind_names.end()) return std::nullopt;
  return static_cast<failure::kind>(found - kind_names.begin());
}

std::optional<failure> read_failure(std::string_view text) {
  try {
    arena memory;
    const value error = operators::subscript(parse_json(text, memory), value::text("error"));
    const value kind = operators::subscript(error, value::text("kind"));
    const value message = operators::subscript(error, value::text("message"));
    if (kind.type() != value::kind::text || message.type() != value::kind::text) return std::nullopt;
    const auto what = failure_kind_named(kind.as_text());
    return what ? std::optional(failure{*what, std::string(message.as_text())}) : std::nullopt;
  } catch (const record_error&) {
    return std::nullopt;
  }
}

}  // namespace meander
