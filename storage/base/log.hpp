#pragma once

// Messages for the operator, on standard error, one line each. Nothing is printed until a level is set, since
// a library should not write to its host program's terminal unasked.

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace meander {

enum class log_level : std::uint8_t { debug, info, warning, error, off };
enum class log_format : std::uint8_t { text, json };

/// What a message is about, such as {"job", "rivers"}, for programs that filter a log. Only JSON shows it, so
/// the message must make sense without it.
struct log_field {
  std::string_view name;
  std::string_view value;
};

void set_log_level(log_level lowest);
/// `node` goes into every JSON line, unless it is empty. Call it before other threads log.
void set_log_format(log_format format, std::string node = "");
void log(log_level level, std::string_view message, std::initializer_list<log_field> fields = {});

}  // namespace meander
