#pragma once

// Takes the text of a time apart. Calendars and zones are left to time.cpp.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace meander {

/// What a text says, not yet checked against the calendar.
struct time_parts {
  int year = 1970;
  int month = 1;
  int day = 1;
  /// As in 03/04/2017: `day` has the first number and `month` the second, but it may be the other way round.
  bool either_order = false;
  std::optional<int> day_of_year;
  int hour = 0;
  int minute = 0;
  int second = 0;
  int millisecond = 0;
  std::optional<int> offset_minutes;
  /// Stands for all of the above.
  std::optional<std::int64_t> milliseconds_since_1970;
  /// To be added to either. Only a `timestamp` keeps them.
  int microseconds = 0;
};

/// Nothing if the spelling is unknown.
std::optional<time_parts> read_everyday_time(std::string_view text);

/// `format` comes from expand_time_format().
std::optional<time_parts> read_formatted_time(std::string_view text, std::string_view format);

/// Spells out shorthands such as %F. Throws `record_error` for an unknown directive, or a missing part.
std::string expand_time_format(std::string_view format);

/// "Z", "UTC", "+01:00" or "GMT-5", as minutes east of Greenwich.
std::optional<int> read_utc_offset(std::string_view text);

}  // namespace meander
