#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <meander/table.hpp>
#include <meander/value.hpp>

namespace meander {

/// Appends compact JSON. Numbers read back exactly, and a whole floating-point number keeps its ".0".
/// JSON has no infinity or NaN: they become null.
void append_json(std::string& out, value content);

/// Appends one row as a JSON object.
void append_json(std::string& out, const table& rows, std::size_t row);

/// Reads one JSON document into `memory`. Throws `record_error` if it is malformed. An integer from 2^63 to
/// 2^64 - 1 becomes the text of its digits, as it does in CSV, since a double would round it.
value parse_json(std::string_view text, arena& memory);

}  // namespace meander
