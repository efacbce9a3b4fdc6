#pragma once

// Messages for the operator, on standard error. Nothing is printed until a level is set, since a library
// should not write to its host program's terminal unasked.

#include <cstdint>
#include <string_view>

namespace meander {

enum class log_level : std::uint8_t { debug, info, warning, error, off };

void set_log_level(log_level lowest);
void log(log_level level, std::string_view message);

}  // namespace meander
