#pragma once

// A number in the time field counts milliseconds since 1970. These notice files that seem to mean something
// else by it. They judge a file's first time alone, so that times that count up from zero are left in peace.

#include <cstdint>
#include <string_view>

#include "input_layout.hpp"

namespace meander {

/// Such as 20170105.
bool looks_like_date(std::int64_t number);

/// Throws `fatal_error`, with the `time_format` that settles it, if `text` starts with such a number.
void refuse_doubtful_time(std::string_view text, const input_hints& hints);

/// The same for the first member in `json` that has the time field's name.
void refuse_doubtful_json_time(std::string_view json, const input_hints& hints);

}  // namespace meander
