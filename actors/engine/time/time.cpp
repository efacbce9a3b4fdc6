#include <fmt/format.h>

#include <array>
#include <bit>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstring>
#include <utility>

#include <meander/decimal.hpp>
#include <meander/error.hpp>
#include <meander/json.hpp>
#include <meander/time.hpp>
#include <meander/zone_rules.hpp>

#include "actors/engine/time/time_spelling.hpp"

namespace meander {
namespace {

constexpr timestamp ms_per_minute = 60'000;
constexpr timestamp ms_per_day = 86'400'000;
constexpr timestamp start_of_year_0 = -62'167'219'200'000;
constexpr timestamp start_of_year_10000 = 253'402'300'800'000;

/// Reads the parts as if they were in UTC. Nothing if the calendar has no such moment.
std::optional<timestamp> on_calendar(const time_parts& parts) {
  const std::chrono::year year{parts.year};
  const std::chrono::year_month_day day{year, std::chrono::month(static_cast<unsigned>(parts.month)),
                                        std::chrono::day(static_cast<unsigned>(parts.day))};
  const bool end_of_day = parts.hour == 24 && parts.minute + parts.second + parts.millisecond == 0;
  if (!day.ok() || (parts.hour > 23 && !end_of_day) || parts.minute > 59 || parts.second > 60)
    return std::nullopt;
  timestamp days = std::chrono::sys_days(day).time_since_epoch().count();
  if (parts.day_of_year) {
    if (*parts.day_of_year < 1 || *parts.day_of_year > (year.is_leap() ? 366 : 365)) return std::nullopt;
    days = std::chrono::sys_days(year / 1 / 1).time_since_epoch().count() + *parts.day_of_year - 1;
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

/// Reads 2017-01-05, then perhaps T12:00:00, then .250 or .250000, then Z. It keeps the last day, which
/// neighbouring records mostly share.
class plain_iso_reader {
 public:
  static constexpr std::size_t date_size = 10;
  static constexpr std::size_t seconds_size = 19;

  /// As if it were in UTC. `no_time` for any other text, and for a leap second or 24:00.
  [[gnu::always_inline]] timestamp read(std::string_view text) {
    static_assert(std::endian::native == std::endian::little);
    if (text.size() < seconds_size) return text.size() == date_size && has_day(text) ? start_ : no_time;
    if (!has_day(text) || (text[date_size] != 'T' && text[date_size] != ' ')) return no_time;
    std::uint64_t clock = 0;
    std::memcpy(&clock, text.data() + date_size + 1, sizeof clock);
    // A digit in each byte, and 0 for a colon. The sum sets the high bit of any that is above 29:59:59.
    clock ^= 0x3030'3a'3030'3a'3030;
    if ((((clock + 0x767a'7f'767a'7f'767d) | clock) & 0x8080808080808080) != 0) return no_time;
    const std::uint64_t pairs = clock * 10 + (clock >> 8);
    const std::uint64_t hour = pairs & 0xff;
    if (hour > 23) return no_time;
    const auto seconds =
        static_cast<timestamp>(hour * 3600 + (pairs >> 24 & 0xff) * 60 + (pairs >> 48 & 0xff));
    const timestamp whole = start_ + seconds * 1000;
    const std::size_t size = text.size() - (text.back() == 'Z' ? 1 : 0);
    if (size == seconds_size) return whole;
    if ((size != seconds_size + 4 && size != seconds_size + 7) || text[seconds_size] != '.') return no_time;
    const auto digit = [text](std::size_t at) { return static_cast<unsigned>(text[at] - '0'); };
    for (std::size_t at = seconds_size + 1; at < size; ++at) {
      if (digit(at) > 9) return no_time;
    }
    return whole + timestamp{digit(20) * 100 + digit(21) * 10 + digit(22)};
  }

 private:
  [[gnu::always_inline]] bool has_day(std::string_view text) {
    return std::memcmp(text.data(), date_.data(), date_size) == 0 || read_day({text.data(), date_size});
  }

  [[gnu::noinline]] bool read_day(std::string_view date) {
    time_parts parts;
    const auto start = read_plain_iso(date, parts) ? on_calendar(parts) : std::nullopt;
    if (!start) return false;
    date.copy(date_.data(), date_size);
    start_ = *start;
    return true;
  }

  std::array<char, date_size + 1> date_{"1970-01-01"};
  timestamp start_ = 0;
};

/// For a text that plain_iso_reader takes. It is copied only if make_timestamp() would spell it otherwise.
value plain_timestamp(std::string_view text, arena& memory) {
  constexpr std::string_view midnight = "0000-00-00T00:00:00";
  std::string_view kept = text.substr(0, text.size() - (text.back() == 'Z' ? 1 : 0));
  while (kept.size() > midnight.size() && kept.ends_with("000"))
    kept.remove_suffix(kept.size() == midnight.size() + 4 ? 4 : 3);
  if (kept.size() + 1 == text.size() && text[plain_iso_reader::date_size] == 'T')
    return value::timestamp(text);
  const std::span<char> spelled = memory.new_text(std::max(kept.size(), midnight.size()) + 1);
  midnight.copy(spelled.data(), midnight.size());
  kept.copy(spelled.data(), kept.size());
  spelled[plain_iso_reader::date_size] = 'T';
  spelled.back() = 'Z';
  return value::timestamp({spelled.data(), spelled.size()});
}

timestamp within_range(timestamp milliseconds) {
  if (milliseconds >= start_of_year_0 && milliseconds < start_of_year_10000) return milliseconds;
  throw record_error(fmt::format("{} milliseconds since 1970 is not in the years 0 to 9999", milliseconds));
}

/// For a number with no format to give its unit. A double holds every millisecond of the range.
timestamp as_milliseconds(double number, time_history* history) {
  if (!(std::abs(number) < 1e18)) throw record_error(fmt::format("{} is not a time", number));
  const timestamp time = within_range(static_cast<timestamp>(std::floor(number)));
  if (history != nullptr) history->accept_number(number);
  return time;
}

/// Cuts between characters.
std::string_view shortened(std::string_view text) {
  std::size_t size = std::min<std::size_t>(text.size(), 80);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  return text.substr(0, size);
}

/// Puts day and month, which are as they were written, in their places. Returns the order that the text
/// itself shows.
date_order place_day_and_month(time_parts& parts, std::string_view text, time_history* history) {
  if (!parts.either_order || parts.day == parts.month) return date_order::unknown;
  const date_order shown = parts.day > 12     ? date_order::day_first
                           : parts.month > 12 ? date_order::month_first
                                              : date_order::unknown;
  date_order settled = date_order::unknown;
  if (history != nullptr) {
    if (shown == date_order::unknown && history->order == date_order::unknown && history->find_order)
      history->order = history->find_order();
    settled = history->order;
  }
  if (shown == date_order::unknown && settled == date_order::unknown) {
    throw record_error(
        fmt::format(R"('{}' may have the day or the month first; say which with `time_format`, )"
                    R"(such as "%d/%m/%Y" or "%m/%d/%Y")",
                    shortened(text)));
  }
  if (shown != date_order::unknown && settled != date_order::unknown && shown != settled) {
    throw record_error(fmt::format("'{}' does not have the {} first, as other dates in this field do",
                                   shortened(text), settled == date_order::day_first ? "day" : "month"));
  }
  if (shown == date_order::month_first || settled == date_order::month_first)
    std::swap(parts.day, parts.month);
  return shown;
}

}  // namespace

time_parser::time_parser(std::string_view format, std::string_view zone)
    : format_(expand_time_format(format)) {
  if (!zone.empty() && zone != "UTC") zone_ = std::make_shared<zone_rules>(zone);
}

timestamp time_parser::parse(std::string_view text) const {
  return parse(text, nullptr, {});
}

timestamp time_parser::parse(value content) const {
  return parse(content, nullptr, {});
}

timestamp time_parser::parse(std::string_view text, time_history* history,
                             std::chrono::milliseconds max_delay) const {
  thread_local plain_iso_reader iso;
  if (const timestamp time = is_utc(text) ? iso.read(text) : no_time; time != no_time) return time;
  std::optional<time_parts> parts(std::in_place);
  date_order shown = date_order::unknown;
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
    shown = place_day_and_month(*parts, text, history);
  }
  if (const auto count = parts->milliseconds_since_1970)
    return format_.empty() ? as_milliseconds(static_cast<double>(*count), history) : within_range(*count);
  const auto local = on_calendar(*parts);
  if (!local) throw record_error(fmt::format("'{}' is not a date and time that exists", shortened(text)));
  if (shown != date_order::unknown && history != nullptr) history->order = shown;
  if (parts->offset_minutes) return *local - *parts->offset_minutes * ms_per_minute;
  if (!zone_) return *local;
  const auto [earlier, later] = zone_->when_clocks_show(*local);
  return history != nullptr ? history->choose(earlier, later, max_delay) : earlier;
}

timestamp time_parser::parse(value content, time_history* history,
                             std::chrono::milliseconds max_delay) const {
  switch (content.type()) {
    case value::kind::text:
      if (content.is_timestamp()) return time_parser().parse(content.as_text().substr(0, 23));
      return parse(content.as_text(), history, max_delay);
    case value::kind::integer:
      return format_.empty() ? as_milliseconds(static_cast<double>(content.as_integer()), history)
                             : parse(std::to_string(content.as_integer()), history, max_delay);
    case value::kind::real:
      if (!format_.empty()) return parse(fmt::to_string(content.as_real()), history, max_delay);
      return as_milliseconds(content.as_real(), history);
    default:
      throw record_error(fmt::format("expected a time, found {}", describe(content.type())));
  }
}

std::size_t time_parser::parse_plain(std::span<const value> cells, timestamp* times,
                                     time_history* history) const {
  plain_iso_reader iso;
  const bool has_format = !format_.empty();
  const bool is_all_utc = is_utc("");
  for (std::size_t row = 0; row < cells.size(); ++row) {
    const value cell = cells[row];
    timestamp time = no_time;
    if (cell.type() == value::kind::text) {
      if (is_all_utc || cell.is_timestamp() || is_utc(cell.as_text())) time = iso.read(cell.as_text());
    } else if (cell.type() == value::kind::integer && !has_format) {
      const std::int64_t number = cell.as_integer();
      if (number >= start_of_year_0 && number < start_of_year_10000 &&
          (history == nullptr || history->accept_usual(number)))
        time = number;
    }
    if (time == no_time) return row;
    times[row] = time;
  }
  return cells.size();
}

void time_parser::make_plain_timestamps(std::span<value> cells, arena& memory) const {
  plain_iso_reader iso;
  for (value& cell : cells) {
    if (cell.type() == value::kind::text && is_utc(cell.as_text()) && iso.read(cell.as_text()) != no_time)
      cell = plain_timestamp(cell.as_text(), memory);
  }
}

std::int64_t time_parser::parse_microseconds(value content) const {
  if (content.is_timestamp()) {
    const std::string_view iso = content.as_text();
    int finer = 0;
    if (iso.size() == 27) std::from_chars(iso.data() + 23, iso.data() + 26, finer);
    return parse(content) * 1000 + finer;
  }
  if (content.is_number() && !format_.empty()) {
    std::string digits;
    append_json(digits, content);
    return parse_microseconds(value::text(digits));
  }
  const timestamp time = parse(content);
  if (content.type() == value::kind::real) {
    arena memory;
    const value units = decimal_arithmetic(content, '*', value::integer(1000), &memory);
    return static_cast<std::int64_t>(whole_part(round_decimal(units, 0, rounding::down, memory)).value());
  }
  if (content.type() == value::kind::integer) return time * 1000;
  const std::string_view text = content.as_text();
  if (time_parts plain; format_.empty() && read_plain_iso(text, plain)) return time * 1000;
  const auto parts = format_.empty() ? read_everyday_time(text) : read_formatted_time(text, format_);
  return time * 1000 + parts.value().microseconds;
}

value make_timestamp(std::int64_t microseconds_since_1970, arena& memory) {
  const std::chrono::microseconds time(microseconds_since_1970);
  const timestamp whole = within_range(std::chrono::floor<std::chrono::milliseconds>(time).count());
  std::string text = format_time(whole);
  if (const std::int64_t finer = microseconds_since_1970 - whole * 1000; finer != 0)
    text.insert(text.size() - 1, fmt::format("{}{:03}", whole % 1000 == 0 ? ".000" : "", finer));
  return value::timestamp(memory.copy(text));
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
  const std::chrono::year_month_day day{
      std::chrono::sys_days(std::chrono::days((in_cycle - in_day) / ms_per_day))};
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
