// Finds a CSV file's delimiter and its header, which a title or notes may precede.

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>
#include <span>

#include <meander/error.hpp>
#include <meander/time.hpp>

#include "actors/connectors/formats/input_layout.hpp"
#include "actors/connectors/formats/tab_quoting.hpp"

namespace meander {
namespace {

constexpr std::size_t rows_to_judge_by = 200;

bool holds_number(const csv_cell& cell) {
  return read_number(trimmed(cell.text), {'.'}).what != number_reading::kind::none ||
         read_number(trimmed(cell.text), {','}).what != number_reading::kind::none;
}

bool holds_date(const csv_cell& cell) {
  const std::string_view text = trimmed(cell.text);
  if (text.empty() || read_number(text, {}).what != number_reading::kind::none) return false;
  // 03/04/2017 does not parse, but is a date either way.
  if (std::ranges::count(text, '/') == 2 && text.find_first_not_of("0123456789/: ") == std::string_view::npos)
    return true;
  try {
    parse_time(text);
    return true;
  } catch (const record_error&) {
    return false;
  }
}

bool holds_word(const csv_cell& cell) {
  return !cell.blank() && !holds_number(cell) && !holds_date(cell) &&
         !marks_missing_number(trimmed(cell.text));
}

struct sample_row {
  std::vector<csv_cell> cells;
  std::string_view flaw;
  std::uint64_t line = 0;
  std::uint64_t last_line = 0;
  std::string_view text;
  std::size_t end = 0;
  bool follows_blank = false;

  std::size_t width() const { return flaw.empty() ? cells.size() : 0; }
  std::size_t filled() const {
    return cells.size() - static_cast<std::size_t>(std::ranges::count_if(cells, &csv_cell::blank));
  }
  /// The width without empty cells at the end.
  std::size_t extent() const {
    std::size_t size = cells.size();
    while (size > 0 && cells[size - 1].blank()) --size;
    return size;
  }
  std::size_t numbers() const { return static_cast<std::size_t>(std::ranges::count_if(cells, holds_number)); }
};

using sample_rows = std::vector<sample_row>;

/// The first rows that are not blank, from `first_line` on.
sample_rows split_rows(input_sample sample, char newline, csv_dialect dialect, std::uint64_t first_line) {
  dialect.padded = true;
  sample_rows rows;
  sample_row row;
  while (row.end < sample.text.size() && rows.size() < rows_to_judge_by) {
    const std::string_view rest = sample.text.substr(row.end);
    row.line = row.last_line + 1;
    const auto record = row.line < first_line ? frame_line(rest, sample.complete, newline)
                                              : frame_csv(rest, sample.complete, newline, dialect, row.cells);
    if (!record) break;
    row.flaw = record->flaw;
    row.text = record->text;
    row.last_line += record->lines;
    row.end += record->size;
    const bool blank = row.flaw.empty() && is_blank_row(row.cells);
    if (!blank) rows.push_back(row);
    row.follows_blank = blank;
  }
  return rows;
}

struct majority {
  std::size_t size = 0;
  std::size_t rows = 0;
};

/// Of sizes that are equally common, the largest.
majority most_common(const sample_rows& rows, std::size_t (sample_row::*measure)() const) {
  std::map<std::size_t, std::size_t> counts;
  for (const auto& row : rows) ++counts[(row.*measure)()];
  majority best;
  for (const auto& [size, count] : counts) {
    if (count >= best.rows) best = {size, count};
  }
  return best;
}

bool is_note(const sample_row& row) {
  return row.text.starts_with("# ") || row.text == "#";
}

csv_dialect dialect_with(char delimiter, input_sample sample, char newline, const input_hints& hints) {
  if (delimiter == '\t' && !hints.quoting) return detect_tab_quoting(sample, newline);
  return {.delimiter = delimiter, .quoting = hints.quoting.value_or(csv_quoting{})};
}

/// The one that gives the largest share of rows the same width. Commas come last, since they also occur in
/// the names and numbers of files that use another delimiter.
char detect_delimiter(input_sample sample, char newline, std::uint64_t first_line, const input_hints& hints) {
  char best = hints.usual_delimiter;
  double best_share = 0;
  for (const char delimiter : {'\t', ';', '|', ','}) {
    if (sample.text.find(delimiter) == std::string_view::npos) continue;
    sample_rows rows =
        split_rows(sample, newline, dialect_with(delimiter, sample, newline, hints), first_line);
    std::erase_if(rows, is_note);
    const auto all_rows = static_cast<double>(rows.size());
    std::erase_if(rows, [](const sample_row& row) { return row.width() < 2; });
    if (rows.empty()) continue;
    const double share = static_cast<double>(most_common(rows, &sample_row::width).rows) / all_rows;
    // A lesser share for anything but a comma is a character that some cells happen to hold.
    if (share > best_share && (delimiter == ',' || share >= 0.25)) {
      best = delimiter;
      best_share = share;
    }
  }
  return best;
}

/// The row's numbers, if all of them could be years.
std::vector<std::int64_t> years_in(const sample_row& row) {
  std::vector<std::int64_t> years;
  for (const csv_cell& cell : row.cells) {
    const auto read = read_number(trimmed(cell.text), {});
    if (read.what != number_reading::kind::plain || read.number.type() != value::kind::integer) continue;
    const std::int64_t year = read.number.as_integer();
    if (year >= 1800 && year <= 2200) years.push_back(year);
  }
  if (years.size() != row.numbers()) years.clear();
  return years;
}

/// As in "site,2017,2018", or in "site,2020,2010" above numbers that are no years.
bool names_years(const sample_rows& rows, std::size_t index) {
  std::vector<std::int64_t> years = years_in(rows[index]);
  if (years.size() < 2) return false;
  if (years.front() > years.back()) std::ranges::reverse(years);
  if (std::ranges::adjacent_find(years, std::greater_equal{}) != years.end()) return false;
  return years.back() - years.front() + 1 == std::ssize(years) ||
         (index + 1 < rows.size() && years_in(rows[index + 1]).empty());
}

/// For a row that seems a header, but may be data under a header that leaves some columns unnamed.
std::optional<std::size_t> weigh_against_rows_above(const sample_rows& rows, std::size_t index) {
  const sample_row& row = rows[index];
  const bool lacks_a_value = std::ranges::any_of(row.cells, [](const csv_cell& cell) {
    return !cell.blank() && marks_missing_number(trimmed(cell.text));
  });
  for (std::size_t above = 0; above < index; ++above) {
    const sample_row& rival = rows[above];
    if (is_note(rival) || rival.numbers() > 0 || rival.width() < row.extent() ||
        2 * rival.filled() <= row.extent())
      continue;
    if (lacks_a_value) return above;
    if (!row.follows_blank && rival.extent() == row.extent()) return std::nullopt;
  }
  return index;
}

/// Passes over rows that are narrower than the table, but only for a row that is clearly a header. Nothing
/// if two rows could be the header.
std::optional<std::size_t> find_header(const sample_rows& rows) {
  const std::size_t width = most_common(rows, &sample_row::extent).size;
  bool only_titles = width > 2;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const sample_row& row = rows[index];
    // Data frames are saved with no name over their first column.
    const std::size_t unnamed_index = width > 2 && row.cells[0].blank() ? 1 : 0;
    if (is_note(row) && index + 1 < rows.size() &&
        (is_note(rows[index + 1]) || (rows[index + 1].numbers() == 0 && row.width() != width)))
      continue;
    if (row.filled() + unnamed_index < width) {
      only_titles = only_titles && row.filled() == 1;
      continue;
    }
    if (only_titles && names_years(rows, index)) return index;
    const bool above_numbers = index + 1 < rows.size() && rows[index + 1].numbers() > 0;
    if (row.numbers() == 0 && (row.follows_blank || above_numbers || only_titles))
      return weigh_against_rows_above(rows, index);
    break;
  }
  // A spreadsheet pads a title to the table's width, so every row would fit under it.
  const bool padded_title = width > 1 && rows[0].extent() == 1 && rows[0].width() >= width;
  return padded_title ? std::nullopt : std::optional<std::size_t>(0);
}

/// A title that is as wide as the table passes for its header. What gives it away is a row of words a little
/// further down, with a column that has numbers below that row, and none between the two.
std::optional<std::size_t> find_later_header(const sample_rows& rows, std::size_t first) {
  constexpr std::size_t most_title_rows = 8;
  for (std::size_t index = first + 1; index < std::min(rows.size(), first + 1 + most_title_rows); ++index) {
    const sample_row& row = rows[index];
    if (!std::ranges::all_of(std::span(row.cells).first(row.extent()), holds_word)) continue;
    for (std::size_t column = 0; column < row.extent(); ++column) {
      const auto count = [column](std::span<const sample_row> among, bool (*holds)(const csv_cell&)) {
        return std::ranges::count_if(among, [&](const sample_row& each) {
          return column < each.width() && holds(each.cells[column]);
        });
      };
      const auto between = std::span(rows).subspan(first + 1, index - first - 1);
      const auto below = std::span(rows).subspan(index + 1);
      if (count(below, holds_number) > 1 && count(below, holds_word) == 0 &&
          (row.follows_blank || count(between, holds_number) == 0))
        return index;
    }
  }
  return std::nullopt;
}

/// The index of the header. Throws if it is in doubt.
std::size_t choose_header(const sample_rows& rows, const std::string& file) {
  const auto first = find_header(rows);
  const auto later = first ? find_later_header(rows, *first) : std::nullopt;
  if (first && !later) return *first;
  if (first && later == *first + 1 && rows[*first + 1].follows_blank) return *first + 1;
  const sample_row& doubted = rows[first.value_or(0)];
  const std::string otherwise = later ? fmt::format(" above a header in line {}", rows[*later].line)
                                      : ", or a header with unnamed columns";
  throw fatal_error(
      fmt::format("{} line {}: '{}' may be a title{}; give the header's line with `header_line`", file,
                  doubted.line, escaped_utf8(doubted.text, 80), otherwise));
}

bool holds_truth_value(const csv_cell& cell) {
  return same_but_for_case(trimmed(cell.text), "true") || same_but_for_case(trimmed(cell.text), "false");
}

/// Whether a cell of the row is of this kind, and so is most of what stands below it.
bool is_like_its_column(const sample_rows& rows, std::size_t index, bool (*holds)(const csv_cell&)) {
  for (std::size_t column = 0; column < rows[index].cells.size(); ++column) {
    if (!holds(rows[index].cells[column])) continue;
    std::ptrdiff_t lead = 0;
    for (const sample_row& below : std::span(rows).subspan(index + 1)) {
      if (column < below.width() && !marks_missing_number(trimmed(below.cells[column].text)))
        lead += holds(below.cells[column]) ? 1 : -1;
    }
    if (lead >= 0) return true;
  }
  return false;
}

bool looks_like_data(const sample_rows& rows, std::size_t index) {
  const sample_row& row = rows[index];
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    for (const char mark : {'.', ','}) {
      const auto read = read_number(trimmed(row.cells[column].text), {mark});
      if (read.what == number_reading::kind::code || read.number.type() == value::kind::real) return true;
    }
    // Dates may name columns, but not columns of dates.
    if (index + 1 < rows.size() && column < rows[index + 1].width() && holds_date(row.cells[column]) &&
        holds_date(rows[index + 1].cells[column]))
      return true;
  }
  return row.numbers() == row.filled() || is_like_its_column(rows, index, holds_truth_value) ||
         (is_like_its_column(rows, index, holds_number) && !names_years(rows, index));
}

bool is_padded(const sample_row& header, char delimiter) {
  const auto delimiters = std::ranges::count(header.text, delimiter);
  std::ptrdiff_t spaced = 0;
  for (std::size_t at = 1; at < header.text.size(); ++at)
    spaced += header.text[at - 1] == delimiter && header.text[at] == ' ' ? 1 : 0;
  return delimiters > 0 && spaced == delimiters;
}

/// An empty name becomes "column_3", and a second "flow" becomes "flow_2".
std::vector<std::string> column_names(input_sample sample, const sample_row& header, std::size_t count,
                                      csv_quoting quoting) {
  std::vector<std::string> names;
  names.reserve(count);
  for (std::size_t column = 0; column < count; ++column)
    names.push_back(sample.decoded(trimmed(header.cells[column].unescaped(quoting))));
  std::set<std::string> taken(names.begin(), names.end());
  std::map<std::string, int> uses;
  for (std::size_t column = 0; column < count; ++column) {
    std::string& name = names[column];
    const std::string stem = name.empty() ? fmt::format("column_{}", column + 1) : name;
    int& use = ++uses[stem];
    if (use == 1 && !name.empty()) continue;
    name = stem;
    for (use = std::max(use - 1, 1); !taken.insert(name).second;) name = fmt::format("{}_{}", stem, ++use);
  }
  return names;
}

}  // namespace

void detect_header(input_sample sample, const input_hints& hints, input_layout& layout) {
  std::optional<char> delimiter = hints.delimiter;
  std::uint64_t first_line = hints.header_line.value_or(1);
  // Excel's way to state the delimiter.
  if (const auto line = frame_line(sample.text, true, layout.newline);
      line && line->text.size() == 5 && line->text.starts_with("sep=")) {
    delimiter = delimiter.value_or(line->text.back());
    first_line = std::max<std::uint64_t>(first_line, 2);
  }
  if (!delimiter) delimiter = detect_delimiter(sample, layout.newline, first_line, hints);
  layout.dialect = dialect_with(*delimiter, sample, layout.newline, hints);
  if (!hints.columns.empty()) {
    layout.columns = hints.columns;
    return;
  }

  const sample_rows rows = split_rows(sample, layout.newline, layout.dialect, first_line);
  if (rows.empty()) {
    if (sample.complete && !hints.header_line) return;
    throw fatal_error(hints.name + " has no header in its first 4 MiB, or none at `header_line`");
  }
  const std::size_t index = hints.header_line ? 0 : choose_header(rows, hints.name);
  const auto header = rows.begin() + static_cast<std::ptrdiff_t>(index);
  const std::string place = fmt::format("{} line {}", hints.name, header->line);
  if (!header->flaw.empty()) throw fatal_error(fmt::format("{}: in the header, {}", place, header->flaw));
  if (!is_utf8(sample.decoded(header->text)))
    throw fatal_error(undecodable(place + ": the header", hints, layout));
  if (!hints.header_line && !hints.has_header && looks_like_data(rows, index)) {
    throw fatal_error(
        fmt::format("{}: '{}' looks like data, not a header; name the columns with `columns`, or give the "
                    "header's line with `header_line`",
                    place, escaped_utf8(sample.decoded(header->text), 80)));
  }

  // Columns at the end with neither name nor content come from a delimiter at the end of each line.
  std::size_t count = header->extent();
  for (auto row = header; row != rows.end(); ++row)
    count = std::max(count, std::min(row->extent(), header->width()));
  layout.columns = column_names(sample, *header, count, layout.dialect.quoting);
  layout.dialect.padded = is_padded(*header, layout.dialect.delimiter);
  layout.preamble_bytes += header->end;
  layout.preamble_lines = header->last_line;
}

}  // namespace meander
