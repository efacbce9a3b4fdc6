#pragma once

// A cursor as users see it: "LOG-NUMBER" for each log, joined by dots, with the log in hexadecimal. It needs
// no escaping in a URL, a header or JSON.

#include <string>
#include <string_view>

#include "actors/broker/overlay/events.hpp"
#include "storage/base/result.hpp"

namespace meander {

/// Never empty, since to a browser an empty id is none.
std::string cursor_text(const event_cursor& cursor);
result<event_cursor> read_cursor(std::string_view text);

/// Reads a number from the start of the text, and drops it from there.
bool take_number(std::string_view& text, std::uint64_t& number, int base = 10);

}  // namespace meander
