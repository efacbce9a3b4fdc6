#include "actors/connectors/formats/numeric_times.hpp"

#include <fmt/core.h>

#include <charconv>
#include <vector>

#include <meander/error.hpp>
#include <meander/time.hpp>

namespace meander {

void refuse_doubtful_times(std::span<const double> numbers, const input_hints& hints) {
  time_history history(hints.time_field);
  try {
    for (std::size_t index = 0; index < numbers.size() && !history.is_settled(); ++index)
      history.accept_number(numbers[index]);
    history.accept_end();
  } catch (const record_error& doubt) {
    throw fatal_error(fmt::format("{}: in '{}', {}", hints.name, hints.time_field, doubt.what()));
  }
}

void refuse_doubtful_json_times(std::string_view json, const input_hints& hints) {
  if (hints.time_field.empty()) return;
  const std::string name = '"' + hints.time_field.substr(hints.time_field.rfind('.') + 1) + '"';
  std::vector<double> numbers;
  for (std::size_t found = 0; (found = json.find(name)) != std::string_view::npos;) {
    json = trimmed(json.substr(found + name.size()));
    if (!json.starts_with(':')) continue;
    json = trimmed(json.substr(1));
    double number = 0;
    // The sample may end within a number.
    const auto [end, error] = std::from_chars(json.begin(), json.end(), number);
    if (error == std::errc{} && end != json.end()) numbers.push_back(number);
  }
  refuse_doubtful_times(numbers, hints);
}

}  // namespace meander
