#include "actors/connectors/http/request_body.hpp"

#include <algorithm>
#include <tuple>

#include <meander/error.hpp>
#include <meander/json.hpp>

#include "actors/engine/text/text_encoding.hpp"

namespace meander::endpoints {

request_body::request_body(std::string_view text, const declared_types& types) : types_(types) {
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  try {
    const auto whole = document_.new_values(1);
    whole[0] = parse_json(text, document_, types_.decimal_fields());
    elements_ = whole[0].type() == value::kind::array ? whole[0].as_array() : whole;
  } catch (const record_error&) {
    lines_ = text;
    skip_blank_lines();
  }
}

void request_body::skip_blank_lines() {
  const std::string_view blank = lines_.substr(0, lines_.find_first_not_of(" \t\r\n"));
  number_ += static_cast<std::size_t>(std::ranges::count(blank, '\n'));
  lines_.remove_prefix(blank.size());
}

void request_body::skip() {
  if (elements_.empty()) {
    lines_.remove_prefix(std::min(lines_.find('\n'), lines_.size()));
    return skip_blank_lines();
  }
  elements_ = elements_.subspan(1);
  ++number_;
}

void request_body::take(incoming_records& into) {
  const std::string_view line = lines_.substr(0, lines_.find('\n'));
  line_memory_.clear();
  try {
    const value record =
        elements_.empty() ? parse_json(line, line_memory_, types_.decimal_fields()) : elements_.front();
    into.add(types_.convert(record, line_memory_));
  } catch (const record_error& error) {
    std::string original(line);
    if (!elements_.empty()) append_json(original, elements_.front());
    into.reject((elements_.empty() ? "line " : "record ") + std::to_string(number_) +
                    " of the request: " + error.what(),
                original);
  }
  skip();
}

std::optional<std::string> request_body::find_mistake(const time_reader* time) {
  auto trial_time = time != nullptr ? std::optional(time->for_trial()) : std::nullopt;
  const auto start = std::tuple(elements_, lines_, number_);
  while (!at_end()) {
    source_output trial;
    incoming_records records(trial, 0, trial_time ? &*trial_time : nullptr);
    while (!at_end() && trial.rejected.empty() && !records.is_full(SIZE_MAX)) take(records);
    if (!trial.rejected.empty()) return trial.rejected.front().reason;
  }
  std::tie(elements_, lines_, number_) = start;
  return std::nullopt;
}

}  // namespace meander::endpoints
