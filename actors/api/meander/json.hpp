#pragma once

#include <cstddef>
#include <span>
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

/// Reads one JSON document into `memory`. Throws `record_error` if it is malformed. A number that neither
/// an integer nor a float can hold becomes a decimal. So do those of `decimal_fields`, which keep their
/// trailing zeros, in a document that is a record or an array of records.
value parse_json(std::string_view text, arena& memory, std::span<const std::string> decimal_fields = {});

}  // namespace meander
