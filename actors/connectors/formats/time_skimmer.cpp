#include "actors/connectors/formats/time_skimmer.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <utility>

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

/// For a line without quotes, which lies in a text that has this end. Empty if it has no such cell.
std::string_view bare_cell(std::string_view line, const char* end, std::size_t column, char delimiter) {
  // The time mostly comes first.
  if (column == 0 && end - line.data() >= 32) {
    const std::uint64_t found =
        find_among_16(line.data(), delimiter) | find_among_16(line.data() + 16, delimiter) << 16;
    if (found != 0) return {line.data(), std::min<std::size_t>(std::countr_zero(found), line.size())};
  }
  std::size_t start = 0;
  for (std::size_t passed = 0; passed < column && start <= line.size(); ++passed)
    start = find_delimiter(line, start, line.size(), delimiter) + 1;
  if (start >= line.size()) return {};
  return {line.data() + start, find_delimiter(line, start, line.size(), delimiter) - start};
}

}  // namespace

time_skimmer::time_skimmer(const input_layout& layout, const input_hints& hints, time_reader& time)
    : layout_(layout),
      time_(time),
      declared_times_(hints.times.parser),
      column_(find_field(layout.columns, time.field())),
      key_(std::string_view(time.field()).substr(time.field().rfind('.') + 1)),
      cell_(row_.add_row(row_.add_shape(std::make_shared<const shape>(shape{time.field()}))).data()),
      index_(layout.newline, layout.format == file_format::csv ? layout.dialect.quoting.quote : ':',
             layout.format == file_format::csv ? layout.newline : '\\') {
  if (const auto declared = hints.types.find(time.field()); declared != hints.types.end()) {
    takes_text_ = declared->second == column_type::text;
    takes_integers_ = declared->second == column_type::integer;
  }
}

[[gnu::flatten]] std::size_t time_skimmer::find_times(std::string_view text, line_quota quota, auto time_in) {
  const std::span<const std::uint16_t> stops = index_.find(text);
  const std::size_t most = std::min(quota.lines, stops.size());
  if (found_.size() < most) {
    found_.resize(most);
    ends_.resize(most);
  }
  const char newline = layout_.newline;
  value* const found = found_.data();
  std::uint16_t* const ends = ends_.data();
  std::size_t lines = 0;
  std::size_t start = 0;
  const std::uint16_t* first_stop = stops.data();
  for (const std::uint16_t& end : stops) {
    if (text[end] != newline) continue;
    std::string_view line(text.data() + start, end - start);
    while (!line.empty() && line.back() == '\r') line.remove_suffix(1);
    const value time = time_in(line, std::span(first_stop, &end));
    if (time.is_null()) break;
    found[lines] = time;
    start = ends[lines] = end + 1;
    first_stop = &end + 1;
    if (++lines == most || start >= quota.bytes) break;
  }
  return lines;
}

std::size_t time_skimmer::skim(std::string_view text, line_quota quota, std::uint64_t& last_place,
                               source_output& out) {
  const bool is_csv = layout_.format == file_format::csv;
  if (is_csv ? !column_ : layout_.format != file_format::jsonl || key_.empty()) return 0;
  const std::size_t lines =
      is_csv ? find_csv_times(text, quota) : find_times(text, quota, [&](std::string_view line, auto stops) {
        return time_in_json(line, text.data(), stops);
      });
  const std::size_t before = out.times.size();
  out.times.resize(before + lines);
  timestamp* const times = out.times.data() + before;
  std::size_t read = 0;
  for (; read < lines; ++read) {
    read += time_.read_plain({found_.data() + read, lines - read}, times + read);
    if (read == lines || !read_unusual(found_[read], times[read])) break;
  }
  out.times.resize(before + read);
  out.places.resize(before + read);
  std::iota(out.places.data() + before, out.places.data() + before + read, last_place + 1);
  last_place += read;
  const std::size_t taken = read == 0 ? 0 : ends_[read - 1];
  index_.took(taken);
  return taken;
}

bool time_skimmer::read_unusual(value content, timestamp& time) {
  time_history* const history = time_.history().get();
  const date_order order = history != nullptr ? history->order : date_order::unknown;
  store_whole(*cell_, content);
  try {
    time = time_.read(row_, 0);
  } catch (const record_error&) {
    return false;
  }
  // Only a record that is accepted may settle the order of day and month.
  return history == nullptr || std::exchange(history->order, order) == order;
}

std::size_t time_skimmer::find_csv_times(std::string_view text, line_quota quota) {
  const std::size_t column = column_.value();
  const column_type type = layout_.types[column];
  const bool is_text = type == column_type::text || type == column_type::timestamp;
  if (!is_text && type != column_type::integer && type != column_type::seen_integer) return 0;
  const std::size_t lines = find_times(
      text, quota,
      [this, text, column, is_text, dialect = layout_.dialect](std::string_view line, auto quotes) {
        const std::string_view cell = quotes.empty() && !dialect.padded
                                          ? bare_cell(line, text.end(), column, dialect.delimiter)
                                          : quoted_cell(line, !quotes.empty());
        if (cell.empty()) return value();
        return is_text ? value::text(cell) : plain_integer(cell);
      });
  if (type != column_type::timestamp) return lines;
  const std::span<value> cells(found_.data(), lines);
  spelled_.clear();
  declared_times_.make_plain_timestamps(cells, spelled_);
  return static_cast<std::size_t>(std::ranges::find_if_not(cells, &value::is_timestamp) - cells.begin());
}

[[gnu::noinline]] std::string_view time_skimmer::quoted_cell(std::string_view line, bool has_quotes) {
  const std::size_t column = column_.value();
  if (has_quotes && layout_.dialect.quoting_undecided) return {};
  const auto record = frame_csv(line, true, layout_.newline, layout_.dialect, cells_);
  if (!record || !record->flaw.empty() || column >= cells_.size() || cells_[column].has_escapes) return {};
  return cells_[column].text;
}

/// If the key is there only once, that is the field, or else the record has no time and is rejected.
value time_skimmer::time_in_json(std::string_view line, const char* text,
                                 std::span<const std::uint16_t> stops) const {
  constexpr auto npos = std::string_view::npos;
  std::optional<std::string_view> found;
  bool has_escapes = false;
  for (const std::uint16_t stop : stops) {
    std::string_view before(line.data(), text + stop);
    const std::string_view after(text + stop + 1, line.data() + line.size());
    if (text[stop] == '\\') {
      // It may hide the key.
      if (after.starts_with("u00") || after.starts_with('/')) return {};
      has_escapes = true;
      continue;
    }
    while (!before.empty() && is_space(before.back())) before.remove_suffix(1);
    if (before.size() < key_.size() + 2 || before.back() != '"') continue;
    const char* const name = &before.back() - key_.size();
    if ((name[-1] != '"' && name[-1] != '.') || std::string_view(name, key_.size()) != key_) continue;
    if (found) return {};
    found = after;
  }
  if (!found) return {};
  const std::string_view rest = found->substr(found->starts_with(' ') ? 1 : 0);
  if (rest.starts_with('"')) {
    const std::string_view string = rest.substr(1, rest.find('"', 1) - 1);
    return takes_text_ && (!has_escapes || string.find('\\') == npos) ? value::text(string) : value();
  }
  const auto end = std::ranges::find_if(rest, [](char c) { return c == ',' || c == '}'; });
  return takes_integers_ ? plain_integer({rest.begin(), end}) : value();
}

}  // namespace meander
