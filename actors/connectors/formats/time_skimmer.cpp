#include "actors/connectors/formats/time_skimmer.hpp"

#include <algorithm>
#include <charconv>

#include <meander/error.hpp>

#include "actors/engine/operators/column_times.hpp"

namespace meander {
namespace {

/// Null unless the text is digits alone, and not a code such as 0123.
value plain_integer(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const bool is_plain = error == std::errc{} && end == text.end() && text.front() > '0';
  return is_plain ? value::integer(number) : value();
}

}  // namespace

time_skimmer::time_skimmer(const input_layout& layout, const input_hints& hints, time_reader& time)
    : layout_(layout),
      time_(time),
      column_(find_field(layout.columns, time.field())),
      key_(std::string_view(time.field()).substr(time.field().rfind('.') + 1)),
      cell_(row_.add_row(row_.add_shape(std::make_shared<const shape>(shape{time.field()}))).data()) {
  if (const auto declared = hints.types.find(time.field()); declared != hints.types.end()) {
    takes_text_ = declared->second == column_type::text;
    takes_integers_ = declared->second == column_type::integer;
  }
}

std::size_t time_skimmer::skim(std::string_view text, std::size_t limit, std::uint64_t& last_place,
                               source_output& out) {
  const bool is_csv = layout_.format == file_format::csv;
  if (is_csv ? !column_ : layout_.format != file_format::jsonl || key_.empty()) return 0;
  time_history* const history = time_.history().get();
  const date_order order = history != nullptr ? history->order : date_order::unknown;
  // One search for a quote serves many lines.
  constexpr std::size_t most_searched = 4096;
  std::size_t unquoted_end = 0;
  std::size_t taken = 0;
  for (; limit > 0; --limit) {
    const std::size_t end = text.find(layout_.newline, taken);
    if (end == std::string_view::npos) break;
    std::string_view line = text.substr(taken, end - taken);
    while (line.ends_with('\r')) line.remove_suffix(1);
    if (is_csv && unquoted_end < end) {
      const std::string_view searched = text.substr(0, end + most_searched);
      unquoted_end = std::min(searched.find(layout_.dialect.quoting.quote, taken), searched.size());
    }
    store_whole(*cell_, is_csv ? time_in_csv(line, unquoted_end < end) : time_in_json(line));
    if (cell_->is_null()) break;
    timestamp time = 0;
    try {
      time = time_.read(row_, 0);
    } catch (const record_error&) {
      break;
    }
    if (history != nullptr && history->order != order) {
      // Only a record that is accepted may settle the order of day and month.
      history->order = order;
      break;
    }
    out.times.push_back(time);
    out.places.push_back(++last_place);
    taken = end + 1;
  }
  return taken;
}

value time_skimmer::time_in_csv(std::string_view line, bool may_have_quotes) {
  const csv_dialect& dialect = layout_.dialect;
  const std::size_t column = column_.value();
  if (may_have_quotes || dialect.padded) {
    if (may_have_quotes && dialect.quoting_undecided) return {};
    const auto record = frame_csv(line, true, layout_.newline, dialect, cells_);
    if (!record || !record->flaw.empty() || column >= cells_.size() || cells_[column].has_escapes) return {};
    line = cells_[column].text;
  } else {
    std::size_t start = 0;
    for (std::size_t passed = 0; passed < column && start <= line.size(); ++passed)
      start = find_delimiter(line, start, line.size(), dialect.delimiter) + 1;
    if (start >= line.size()) return {};
    line = line.substr(start, find_delimiter(line, start, line.size(), dialect.delimiter) - start);
  }
  const column_type type = layout_.types[column];
  if (type == column_type::text) return value::text(line);
  return type == column_type::integer || type == column_type::seen_integer ? plain_integer(line) : value();
}

/// If the key is there only once, that is the field, or else the record has no time and is rejected.
value time_skimmer::time_in_json(std::string_view line) const {
  constexpr auto npos = std::string_view::npos;
  if (line.find('\\') != npos && (line.find("\\u00") != npos || line.find("\\/") != npos)) return {};
  std::string_view rest;
  for (std::size_t at = line.find(key_, 1); at != npos; at = line.find(key_, at + 1)) {
    const std::string_view after = line.substr(at + key_.size());
    if (!after.starts_with('"') || (line[at - 1] != '"' && line[at - 1] != '.')) continue;
    if (!rest.empty()) return {};
    rest = after;
  }
  if (!rest.starts_with("\":")) return {};
  rest.remove_prefix(rest.starts_with("\": ") ? 3 : 2);
  if (rest.starts_with('"')) {
    const std::string_view text = rest.substr(1, rest.find('"', 1) - 1);
    return takes_text_ && text.find('\\') == npos ? value::text(text) : value();
  }
  const auto end = std::ranges::find_if(rest, [](char c) { return c == ',' || c == '}'; });
  return takes_integers_ ? plain_integer({rest.begin(), end}) : value();
}

}  // namespace meander
