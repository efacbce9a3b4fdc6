#include "actors/engine/time/time_spelling.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <clocale>
#include <ctime>
#include <span>

#include <meander/error.hpp>

namespace meander {
namespace {

constexpr std::array<std::string_view, 12> month_names{"january",   "february", "march",    "april",
                                                       "may",       "june",     "july",     "august",
                                                       "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> weekday_names{"monday", "tuesday",  "wednesday", "thursday",
                                                        "friday", "saturday", "sunday"};

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
char lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}
bool is_letter(char c) {
  return lower(c) >= 'a' && lower(c) <= 'z';
}

bool starts_with_any_case(std::string_view text, std::string_view prefix) {
  return text.size() >= prefix.size() && std::equal(prefix.begin(), prefix.end(), text.begin(),
                                                    [](char a, char b) { return lower(a) == lower(b); });
}

/// As POSIX has it.
int full_year(int two_digits) {
  return two_digits + (two_digits < 69 ? 2000 : 1900);
}

/// Each method consumes what it names and returns true, or returns false.
class scanner {
 public:
  explicit scanner(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }
  char peek(std::size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }
  std::size_t digits_ahead() const {
    std::size_t count = 0;
    while (is_digit(peek(count))) ++count;
    return count;
  }

  bool take(char wanted) {
    if (done() || rest_.front() != wanted) return false;
    rest_.remove_prefix(1);
    return true;
  }
  bool word(std::string_view wanted) {
    if (!starts_with_any_case(rest_, wanted)) return false;
    rest_.remove_prefix(wanted.size());
    return true;
  }
  /// Spreadsheets put no-break spaces before "PM".
  void skip_spaces() {
    while (take(' ') || take('\t') || word("\u00a0") || word("\u202f")) {
    }
  }
  void skip_punctuation() {
    do skip_spaces();
    while (take(',') || take('-') || take('/') || take('.'));
  }

  bool number(int& out, std::size_t fewest_digits, std::size_t most_digits) {
    std::size_t count = 0;
    int sum = 0;
    for (; count < most_digits && is_digit(peek(count)); ++count) sum = sum * 10 + (rest_[count] - '0');
    if (count < fewest_digits) return false;
    out = sum;
    rest_.remove_prefix(count);
    return true;
  }
  bool signed_number(std::int64_t& out) {
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), out);
    if (error != std::errc{}) return false;
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    return true;
  }
  /// The digits after a decimal point. Those beyond microseconds are dropped.
  bool fraction(int& milliseconds, int& microseconds) {
    const std::size_t count = digits_ahead();
    int digits = 0;
    for (std::size_t i = 0; i < 6; ++i) digits = digits * 10 + (i < count ? rest_[i] - '0' : 0);
    milliseconds = digits / 1000;
    microseconds = digits % 1000;
    rest_.remove_prefix(count);
    return count > 0;
  }
  void optional_fraction(int& milliseconds, int& microseconds) {
    if (is_digit(peek(1)) && (take('.') || take(','))) fraction(milliseconds, microseconds);
  }
  /// A name, or its first three or more letters. Names count from 1.
  bool name(std::span<const std::string_view> names, int& out) {
    std::size_t length = 0;
    while (is_letter(peek(length))) ++length;
    for (std::size_t i = 0; length >= 3 && i < names.size(); ++i) {
      if (!starts_with_any_case(names[i], rest_.substr(0, length))) continue;
      out = static_cast<int>(i) + 1;
      rest_.remove_prefix(length);
      return true;
    }
    return false;
  }
  /// What strptime() makes of one directive. A number has all the digits that are there, up to `most_digits`:
  /// left to itself, the library reads "17" as a year, and the minute "75" as 7 with a digit to spare.
  bool directive(char letter, std::tm& fields, std::size_t fewest_digits = 0, std::size_t most_digits = 0) {
    static const locale_t english = ::newlocale(LC_ALL_MASK, "C", nullptr);
    const std::array format{'%', letter, '\0'};
    std::array<char, sizeof "September"> text{};
    const std::size_t digits = std::min(digits_ahead(), most_digits);
    rest_.copy(text.data(), most_digits > 0 ? digits : text.size() - 1);
    const char* const end = ::strptime_l(text.data(), format.data(), &fields, english);
    if (end == nullptr || digits < fewest_digits || end < text.data() + digits) return false;
    rest_.remove_prefix(static_cast<std::size_t>(end - text.data()));
    return true;
  }
  bool weekday() {
    int unused = 0;
    return name(weekday_names, unused);
  }
  bool half_of_day(std::optional<bool>& afternoon) {
    if (word("am") || word("a.m."))
      afternoon = false;
    else if (word("pm") || word("p.m."))
      afternoon = true;
    return afternoon.has_value();
  }
  bool offset(std::optional<int>& minutes_east) {
    const bool named = take('Z') || take('z') || word("UTC") || word("GMT");
    const bool west = take('-');
    if (!west && !take('+')) {
      if (named) minutes_east = 0;
      return named;
    }
    int hours = 0;
    int minutes = 0;
    if (digits_ahead() == 3 || !number(hours, 1, 2)) return false;
    if ((take(':') || digits_ahead() > 0) && !number(minutes, 2, 2)) return false;
    minutes_east = (west ? -1 : 1) * (hours * 60 + minutes);
    return hours < 24 && minutes < 60;
  }

 private:
  std::string_view rest_;
};

bool to_24_hours(int& hour, std::optional<bool> afternoon) {
  if (!afternoon) return true;
  if (hour > 12) return false;
  hour = hour % 12 + (*afternoon ? 12 : 0);
  return true;
}

bool read_day(scanner& in, time_parts& parts) {
  if (in.digits_ahead() > 2 || !in.number(parts.day, 1, 2)) return false;
  for (const char* ordinal : {"st", "nd", "rd", "th"}) {
    if (in.word(ordinal)) break;
  }
  return true;
}

/// 2017-01-05, 2017/1/5, 2017-Jan-05 or 2017-01.
bool read_year_first(scanner& in, time_parts& parts) {
  in.number(parts.year, 4, 4);
  const char separator = in.peek();
  if (!in.take('-') && !in.take('/') && !in.take('.')) return false;
  if (!in.number(parts.month, 1, 2) && !in.name(month_names, parts.month)) return false;
  if (in.done()) return separator == '-';
  return in.take(separator) && in.number(parts.day, 1, 2);
}

/// Jan 5, 2017.
bool read_month_first(scanner& in, time_parts& parts) {
  if (!in.name(month_names, parts.month)) return false;
  in.skip_punctuation();
  if (!read_day(in, parts)) return false;
  in.skip_punctuation();
  return in.number(parts.year, 4, 4);
}

/// 5 January 2017, 05-Jan-17, 05.01.2017, 25/01/2017 or 1/25/2017.
bool read_year_last(scanner& in, time_parts& parts) {
  if (!read_day(in, parts)) return false;
  const bool dotted = in.peek() == '.';
  in.skip_punctuation();
  const bool named = in.name(month_names, parts.month);
  if (!named && (in.digits_ahead() > 2 || !in.number(parts.month, 1, 2))) return false;
  in.skip_punctuation();
  if (named && in.digits_ahead() == 2 && in.peek(2) != ':') {
    in.number(parts.year, 2, 2);
    parts.year = full_year(parts.year);
    return true;
  }
  if (!in.number(parts.year, 4, 4)) return false;
  parts.either_order = !named && !dotted;
  return true;
}

bool read_date(scanner& in, time_parts& parts) {
  if (in.weekday()) in.skip_punctuation();
  switch (in.digits_ahead()) {
    case 0:
      return read_month_first(in, parts);
    case 4:
      return read_year_first(in, parts);
    case 8:
      return in.number(parts.year, 4, 4) && in.number(parts.month, 2, 2) && in.number(parts.day, 2, 2);
    default:
      return read_year_last(in, parts);
  }
}

bool read_time_of_day(scanner& in, time_parts& parts) {
  const bool compact = in.digits_ahead() == 4 || in.digits_ahead() == 6;
  if (!in.number(parts.hour, 1, 2)) return false;
  if (compact || in.take(':')) {
    if (!in.number(parts.minute, 2, 2)) return false;
    if (compact ? in.digits_ahead() > 0 : in.take(':')) {
      if (!in.number(parts.second, 2, 2)) return false;
      in.optional_fraction(parts.millisecond, parts.microseconds);
    }
  }
  in.skip_spaces();
  std::optional<bool> afternoon;
  if (in.half_of_day(afternoon)) in.skip_spaces();
  return to_24_hours(parts.hour, afternoon);
}

/// `unit_ms` is 1000 for seconds, and 1 for milliseconds.
bool read_count_since_1970(scanner& in, time_parts& parts, int unit_ms) {
  constexpr std::int64_t most = INT64_MAX / 1000 - 1;
  const bool negative = in.peek() == '-';
  std::int64_t count = 0;
  if (!in.signed_number(count) || count > most || count < -most) return false;
  int thousandths = 0;
  int millionths = 0;
  in.optional_fraction(thousandths, millionths);
  const int microseconds = (negative ? -1 : 1) * ((thousandths * 1000 + millionths) * unit_ms / 1000);
  parts.milliseconds_since_1970 = count * unit_ms + microseconds / 1000;
  parts.microseconds = microseconds % 1000;
  return true;
}

/// strptime() has no fraction, no %Q and no hour 24, takes any %Z for UTC, and reads %s in the node's zone.
bool read_directive(char letter, scanner& in, std::tm& fields, time_parts& parts,
                    std::optional<bool>& afternoon) {
  switch (letter) {
    case 'f':
      return in.fraction(parts.millisecond, parts.microseconds);
    case 'p':
      return in.half_of_day(afternoon);
    case 'z':
    case 'Z':
      return in.offset(parts.offset_minutes);
    case 's':
    case 'Q':
      return read_count_since_1970(in, parts, letter == 's' ? 1000 : 1);
    case 'H':
    case 'I':
      return in.number(parts.hour, 1, 2);
    case 'Y':
      return in.directive(letter, fields, 4, 4);
    case 'j':
      if (!in.directive(letter, fields, 1, 3)) return false;
      parts.day_of_year = fields.tm_yday + 1;
      return true;
    default:
      const bool is_number = std::string_view("ymdeMS").find(letter) != std::string_view::npos;
      return in.directive(letter, fields, letter == 'y' ? 2 : 0, is_number ? 2 : 0);
  }
}

/// Takes what people add to a directive's text, as in "59.5", "Sept" and "Thurs", unless the format has it.
void read_sequel(char letter, char next, const std::tm& fields, scanner& in, time_parts& parts) {
  if (letter == 'S' && next != '.' && next != ',')
    in.optional_fraction(parts.millisecond, parts.microseconds);
  if (is_letter(next)) return;
  if (lower(letter) == 'b' && fields.tm_mon == 8) in.word("t");
  if (lower(letter) == 'a' && !in.word("s") && !in.word("rs")) in.word("r");
}

/// The first part that a format with these directives needs and lacks. Smaller parts than its smallest are
/// zero, as the time of a date is, but a larger one would be made up.
std::string_view missing_part(std::string_view letters) {
  const auto has = [letters](std::string_view any) { return letters.find_first_of(any) != letters.npos; };
  if (has("sQ")) return "";
  if (!has("Yy")) return "year (%Y)";
  if (has("deaAHIpMSf") && !has("mbBj")) return "month (%m)";
  if (has("aAHIpMSf") && !has("dej")) return "day (%d)";
  if (has("pMSf") && !has("HI")) return "hour (%H)";
  if (has("Sf") && !has("M")) return "minute (%M)";
  if (has("f") && !has("S")) return "second (%S)";
  return has("I") && !has("p") ? "AM or PM (%p), which %I needs" : "";
}

void require_all_parts(std::string_view expanded, std::string_view format) {
  std::string letters;
  for (std::size_t i = 0; i < expanded.size(); ++i) {
    if (expanded[i] == '%') letters += expanded[++i];
  }
  const std::string_view missing = missing_part(letters);
  if (missing.empty()) return;
  throw record_error("the time format '" + std::string(format) + "' has no " + std::string(missing) +
                     "; if the text has none either, add it in a `map`, as with concat('2024 ', at)");
}

}  // namespace

std::optional<time_parts> read_everyday_time(std::string_view text) {
  time_parts parts;
  scanner in(text);
  in.skip_spaces();
  // Eight digits are ISO 8601's basic form of a date.
  if (scanner count = in; in.digits_ahead() != 8 && in.digits_ahead() != 4) {
    if (std::int64_t milliseconds = 0; count.signed_number(milliseconds) && count.done()) {
      parts.milliseconds_since_1970 = milliseconds;
      return parts;
    }
  }
  if (!read_date(in, parts) || in.digits_ahead() > 0) return std::nullopt;
  if (in.done()) return parts;

  if (!in.take('T') && !in.take('t')) {
    in.take(',');
    in.skip_spaces();
    in.word("at ");
  }
  if (in.digits_ahead() > 0 && !read_time_of_day(in, parts)) return std::nullopt;
  if (!in.done() && !in.offset(parts.offset_minutes)) return std::nullopt;
  in.skip_spaces();
  in.word("UTC");
  return in.done() ? std::optional(parts) : std::nullopt;
}

std::optional<time_parts> read_formatted_time(std::string_view text, std::string_view format) {
  time_parts parts;
  std::optional<bool> afternoon;
  std::tm fields{.tm_mday = 1, .tm_year = 70};
  scanner in(text);
  in.skip_spaces();
  for (std::size_t i = 0; i < format.size(); ++i) {
    if (format[i] == ' ') {
      in.skip_spaces();
    } else if (format[i] != '%') {
      if (!in.take(format[i])) return std::nullopt;
    } else {
      if (!read_directive(format[++i], in, fields, parts, afternoon)) return std::nullopt;
      read_sequel(format[i], i + 1 < format.size() ? format[i + 1] : ' ', fields, in, parts);
    }
  }
  parts.year = fields.tm_year + 1900;
  parts.month = fields.tm_mon + 1;
  parts.day = fields.tm_mday;
  parts.minute = fields.tm_min;
  parts.second = fields.tm_sec;
  in.skip_spaces();
  return in.done() && to_24_hours(parts.hour, afternoon) ? std::optional(parts) : std::nullopt;
}

std::string expand_time_format(std::string_view format) {
  constexpr std::string_view directives = "YymbBdejaAHIMSfpzZsQ%";
  if (!format.empty() && format.find('%') == std::string_view::npos) {
    throw record_error("'" + std::string(format) +
                       R"(' is not a time format; write one such as "%d/%m/%Y %H:%M")");
  }
  std::string expanded;
  for (scanner in(format); !in.done();) {
    if (!in.take('%')) {
      expanded += in.peek();
      in.take(in.peek());
      continue;
    }
    in.take('-');  // Padding is optional anyway.
    const char letter = in.peek();
    if (in.take('F'))
      expanded += "%Y-%m-%d";
    else if (in.take('T'))
      expanded += "%H:%M:%S";
    else if (in.take('R'))
      expanded += "%H:%M";
    else if (in.take('D'))
      expanded += "%m/%d/%y";
    else if (directives.find(letter) != std::string_view::npos && in.take(letter))
      expanded += {'%', letter};
    else
      throw record_error("the time format '" + std::string(format) +
                         "' has an unknown directive; known are " +
                         "%Y %y %m %d %e %j %b %B %a %A %H %I %M %S %f %p %z %Z %F %T %R %D %s %Q");
  }
  if (!format.empty()) require_all_parts(expanded, format);
  return expanded;
}

std::optional<int> read_utc_offset(std::string_view text) {
  scanner in(text);
  std::optional<int> minutes_east;
  return in.offset(minutes_east) && in.done() ? minutes_east : std::nullopt;
}

}  // namespace meander
