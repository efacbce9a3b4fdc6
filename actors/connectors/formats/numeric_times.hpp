#pragma once

// A number in the time field counts milliseconds since 1970. These refuse a whole file whose first time seems
// to mean something else, where the time's reader would reject every record.

#include <string_view>

#include "actors/connectors/formats/input_layout.hpp"

namespace meander {

/// Throws `fatal_error`, with the `time_format` that settles it, if `text` starts with such a number.
void refuse_doubtful_time(std::string_view text, const input_hints& hints);

/// The same for the first member in `json` that has the time field's name.
void refuse_doubtful_json_time(std::string_view json, const input_hints& hints);

}  // namespace meander
