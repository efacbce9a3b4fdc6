#pragma once

// A number in the time field counts milliseconds since 1970. These refuse a whole file whose first times seem
// to mean something else, where the time's reader would reject every record, or see too few to tell.

#include <span>
#include <string_view>

#include "actors/connectors/formats/input_layout.hpp"

namespace meander {

/// Throws `fatal_error`, with what would settle it.
void refuse_doubtful_times(std::span<const double> numbers, const input_hints& hints);

/// The same for the members in `json` that have the time field's name.
void refuse_doubtful_json_times(std::string_view json, const input_hints& hints);

}  // namespace meander
