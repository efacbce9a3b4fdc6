#include "actors/connectors/formats/numeric_times.hpp"

#include <fmt/core.h>

#include <charconv>

#include <meander/error.hpp>
#include <meander/time.hpp>

namespace meander {

void refuse_doubtful_time(std::string_view text, const input_hints& hints) {
  double number = 0;
  std::from_chars(text.begin(), text.end(), number);
  if (const auto doubt = detail::doubt_about_time(number, hints.time_field))
    throw fatal_error(fmt::format("{}: in '{}', {}", hints.name, hints.time_field, *doubt));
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
