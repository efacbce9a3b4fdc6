#include <date/tz.h>
#include <fmt/format.h>

#include <chrono>
#include <cmath>

#include <meander/error.hpp>
#include <meander/time.hpp>

#include "actors/data/time_spelling.hpp"

namespace meander {
namespace {

constexpr timestamp ms_per_minute = 60'000;
constexpr timestamp ms_per_day = 86'400'000;
constexpr timestamp start_of_year_0 = -62'167'219'200'000;
constexpr timestamp start_of_year_10000 = 253'402'300'800'000;

/// Reads the parts as if they were in UTC. Nothing if the calendar has no such moment.
std::optional<timestamp> on_calendar(const time_parts& parts) {
  const date::year year{parts.year};
  const date::year_month_day day{year, date::month(static_cast<unsigned>(parts.month)),
                                 date::day(static_cast<unsigned>(parts.day))};
  const bool end_of_day = parts.hour == 24 && parts.minute + parts.second + parts.millisecond == 0;
  if (!day.ok() || (parts.hour > 23 && !end_of_day) || parts.minute > 59 || parts.second > 60)
    return std::nullopt;
  timestamp days = date::sys_days(day).time_since_epoch().count();
  if (parts.day_of_year) {
    if (*parts.day_of_year < 1 || *parts.day_of_year > (year.is_leap() ? 366 : 365)) return std::nullopt;
    days = date::sys_days(year / 1 / 1).time_since_epoch().count() + *parts.day_of_year - 1;
  }
  return days * ms_per_day + (parts.hour * 60 + parts.minute) * ms_per_minute +
         parts.second * timestamp{1000} + parts.millisecond;
}

/// The spellings that programs write: 2017-01-05, then perhaps T12:00:00, then .250, then Z.
bool read_plain_iso(std::string_view text, time_parts& parts) {
  constexpr std::string_view pattern = "0000-00-00T00:00:00.000";
  const bool utc = text.ends_with('Z');
  if (utc) text.remove_suffix(1);
  if (text.size() != 10 && text.size() != 19 && text.size() != 23) return false;
#pragma GCC unroll 23  // Folds the pattern into the code.
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (i == text.size()) break;
    const bool fits = pattern[i] == '0' ? text[i] >= '0' && text[i] <= '9' : text[i] == pattern[i];
    if (!fits && (i != 10 || text[i] != ' ')) return false;
  }
  const auto pair_at = [text](std::size_t i) { return (text[i] - '0') * 10 + (text[i + 1] - '0'); };
  parts.year = pair_at(0) * 100 + pair_at(2);
  parts.month = pair_at(5);
  parts.day = pair_at(8);
  if (text.size() >= 19) {
    parts.hour = pair_at(11);
    parts.minute = pair_at(14);
    parts.second = pair_at(17);
  }
  if (text.size() == 23) parts.millisecond = pair_at(20) * 10 + (text[22] - '0');
  if (utc) parts.offset_minutes = 0;
  return true;
}

timestamp within_range(timestamp milliseconds) {
  if (milliseconds >= start_of_year_0 && milliseconds < start_of_year_10000) return milliseconds;
  throw record_error(fmt::format("{} milliseconds since 1970 is not in the years 0 to 9999", milliseconds));
}

/// Cuts between characters.
std::string_view shortened(std::string_view text) {
  std::size_t size = std::min<std::size_t>(text.size(), 80);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  return text.substr(0, size);
}

}  // namespace

class time_parser::time_zone {
 public:
  explicit time_zone(std::string_view name) {
    if (const auto minutes_east = read_utc_offset(name)) {
      fixed_offset_ = *minutes_east * ms_per_minute;
      return;
    }
    try {
      rules_ = date::locate_zone(std::string(name));
    } catch (const std::runtime_error&) {
      throw record_error(
          fmt::format("unknown time zone '{}'; write one such as Europe/Rome, UTC or +01:00", name));
    }
  }

  /// An hour that a change of clocks repeats or skips is read with the offset from before the change.
  timestamp to_utc(timestamp local) const {
    if (rules_ == nullptr) return local - fixed_offset_;
    const date::local_time<std::chrono::milliseconds> time{std::chrono::milliseconds(local)};
    return local - rules_->get_info(date::floor<std::chrono::seconds>(time)).first.offset.count() * 1000;
  }

 private:
  const date::time_zone* rules_ = nullptr;
  timestamp fixed_offset_ = 0;
};

time_parser::time_parser(std::string_view format, std::string_view zone)
    : format_(expand_time_format(format)) {
  if (!zone.empty() && zone != "UTC") zone_ = std::make_shared<time_zone>(zone);
}

timestamp time_parser::parse(std::string_view text) const {
  std::optional<time_parts> parts(std::in_place);
  if (!format_.empty()) {
    parts = read_formatted_time(text, format_);
    if (!parts)
      throw record_error(fmt::format("'{}' does not fit the time format '{}'", shortened(text), format_));
  } else if (!read_plain_iso(text, *parts)) {
    parts = read_everyday_time(text);
    if (!parts) {
      throw record_error(fmt::format(
          "'{}' is not a time such as 2017-01-05T12:00:00Z; `time_format` describes other spellings",
          shortened(text)));
    }
  }
  if (parts->milliseconds_since_1970) return within_range(*parts->milliseconds_since_1970);
  const auto local = on_calendar(*parts);
  if (!local) throw record_error(fmt::format("'{}' is not a date and time that exists", shortened(text)));
  if (parts->offset_minutes) return *local - *parts->offset_minutes * ms_per_minute;
  return zone_ ? zone_->to_utc(*local) : *local;
}

timestamp time_parser::parse(value content) const {
  switch (content.type()) {
    case value::kind::text:
      return parse(content.as_text());
    case value::kind::integer:
      return format_.empty() ? within_range(content.as_integer())
                             : parse(std::to_string(content.as_integer()));
    case value::kind::real:
      if (!format_.empty()) return parse(fmt::to_string(content.as_real()));
      if (std::abs(content.as_real()) < 1e18)
        return within_range(static_cast<timestamp>(std::floor(content.as_real())));
      throw record_error(fmt::format("{} is not a time", content.as_real()));
    default:
      throw record_error(fmt::format("expected a time, found {}", describe(content.type())));
  }
}

timestamp parse_time(std::string_view text, std::string_view format, std::string_view zone) {
  return time_parser(format, zone).parse(text);
}

void append_time(std::string& out, timestamp time) {
  const auto put = [&out](char before, std::int64_t number, int digits) {
    out += before;
    if (digits == 3) out += static_cast<char>('0' + number / 100);
    out += static_cast<char>('0' + number / 10 % 10);
    out += static_cast<char>('0' + number % 10);
  };
  // The calendar repeats every 400 years, which keeps any timestamp within the library's range.
  constexpr timestamp ms_per_cycle = 146'097 * ms_per_day;
  const timestamp in_cycle = time % ms_per_cycle;
  const timestamp in_day = (in_cycle % ms_per_day + ms_per_day) % ms_per_day;
  const date::year_month_day day{date::sys_days(date::days((in_cycle - in_day) / ms_per_day))};
  const std::int64_t year = static_cast<int>(day.year()) + time / ms_per_cycle * 400;

  out += year >= 1000 ? std::to_string(year) : fmt::format("{:0{}}", year, year < 0 ? 5 : 4);
  put('-', static_cast<unsigned>(day.month()), 2);
  put('-', static_cast<unsigned>(day.day()), 2);
  put('T', in_day / ms_per_minute / 60, 2);
  put(':', in_day / ms_per_minute % 60, 2);
  put(':', in_day / 1000 % 60, 2);
  if (in_day % 1000 != 0) put('.', in_day % 1000, 3);
  out += 'Z';
}

std::string format_time(timestamp time) {
  std::string text;
  append_time(text, time);
  return text;
}

}  // namespace meander
