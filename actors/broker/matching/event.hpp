#pragma once

// An event is one JSON object on one line. Brokers pass its bytes on as they were published.

#include <cstddef>
#include <string_view>

#include <meander/value.hpp>

namespace meander {

inline constexpr std::size_t max_event_bytes = std::size_t{1} << 20;
/// The event's own object is the first level.
inline constexpr std::size_t max_event_depth = 64;

/// Throws `record_error`, with the cause, for what is not an event or is beyond the limits.
void check_event(std::string_view line);

/// The same, and gives the object, which lives in `memory`.
value parse_event(std::string_view line, arena& memory);

}  // namespace meander
