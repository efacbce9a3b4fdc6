#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "storage/base/result.hpp"

namespace meander {

/// As the HTTP API spells it.
std::string_view name_of(failure::kind what);
std::optional<failure::kind> failure_kind_named(std::string_view name);

/// Reads the body of a node's refusal. Nothing if it is anything else.
std::optional<failure> read_failure(std::string_view text);

}  // namespace meander
