#include "numeric_times.hpp"

#include <fmt/core.h>

#include <charconv>

#include <meander/error.hpp>

namespace meander {
namespace {

/// Empty if milliseconds are the best reading.
std::string_view likelier_time_format(std::int64_t number) {
  constexpr std::int64_t seconds_to_1980 = 315'532'800;
  constexpr std::int64_t seconds_to_2100 = 4'102'444'800;
  if (looks_like_date(number)) return "%Y%m%d";
  if (looks_like_date(number / 100) && number % 100 < 24) return "%Y%m%d%H";
  if (looks_like_date(number / 100'00) && number % 100'00 < 24'00) return "%Y%m%d%H%M";
  if (looks_like_date(number / 100'00'00)) return "%Y%m%d%H%M%S";
  return number >= seconds_to_1980 && number < seconds_to_2100 ? "%s" : "";
}

}  // namespace

bool looks_like_date(std::int64_t number) {
  const std::int64_t month = number / 100 % 100;
  const std::int64_t day = number % 100;
  return number > 1800'00'00 && number < 2200'00'00 && month >= 1 && month <= 12 && day >= 1 && day <= 31;
}

void refuse_doubtful_time(std::string_view text, const input_hints& hints) {
  std::int64_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  const std::string_view format = likelier_time_format(number);
  if (format.empty()) return;
  throw fatal_error(
      fmt::format("{}: the time {} in '{}' does not seem to count milliseconds since 1970; say `time_format: "
                  "\"{}\"`, or \"%Q\" if it does",
                  hints.name, number, hints.time_field, format));
}

void refuse_doubtful_json_time(std::string_view json, const input_hints& hints) {
  if (hints.time_field.empty()) return;
  const std::string name = '"' + hints.time_field.substr(hints.time_field.rfind('.') + 1) + '"';
  const std::size_t found = json.find(name);
  if (found == std::string_view::npos) return;
  const std::string_view rest = trimmed(json.substr(found + name.size()));
  if (rest.starts_with(':')) refuse_doubtful_time(trimmed(rest.substr(1)), hints);
}

}  // namespace meander
