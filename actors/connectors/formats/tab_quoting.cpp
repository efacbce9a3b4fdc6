#include "actors/connectors/formats/tab_quoting.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

namespace meander {
namespace {

constexpr csv_dialect quoted_tabs{.delimiter = '\t'};
constexpr csv_dialect plain_tabs{.delimiter = '\t', .quoting = {.quote = csv_quoting::none}};

std::size_t plain_width(std::string_view line) {
  return static_cast<std::size_t>(std::ranges::count(line, '\t')) + 1;
}

std::size_t usual_plain_width(std::string_view text, char newline) {
  constexpr int most_lines = 200;
  std::map<std::size_t, int> lines_by_width;
  for (int lines = 0; lines < most_lines && !text.empty(); ++lines) {
    const frame line = frame_line(text, true, newline).value();
    if (!trimmed(line.text).empty()) ++lines_by_width[plain_width(line.text)];
    text.remove_prefix(line.size);
  }
  const auto most =
      std::ranges::max_element(lines_by_width, {}, [](const auto& each) { return each.second; });
  return most == lines_by_width.end() ? 1 : most->first;
}

bool needs_its_quotes(const csv_cell& cell) {
  return cell.quoted && (cell.has_escapes || cell.text.find_first_of("\t\r\n") != std::string_view::npos);
}

/// Writers that quote only where they must have these reasons too.
bool is_needlessly_quoted(const csv_cell& cell) {
  return cell.quoted && !cell.text.empty() && cell.text == trimmed(cell.text) &&
         cell.text.find_first_of("\t\r\n\",;") == std::string_view::npos && !cell.text.starts_with('\'');
}

bool is_bare_word(const csv_cell& cell) {
  const std::string_view text = trimmed(cell.text);
  return !cell.quoted && !marks_missing_number(text) &&
         read_number(text, {}).what == number_reading::kind::none;
}

/// What the rows of a sample say, when they are read as quoted.
struct quoting_signs {
  std::size_t rows = 0;
  /// Rows that only one of the two readings can make sense of.
  std::size_t only_quoted = 0;
  std::size_t only_plain = 0;
  bool quoted_header = false;
  bool any_quoted = false;
  std::set<std::size_t> columns_with_bare_words;
  std::set<std::size_t> columns_with_needless_quotes;

  void count(const std::vector<csv_cell>& cells) {
    const bool quoted = std::ranges::any_of(cells, &csv_cell::quoted);
    any_quoted = any_quoted || quoted;
    only_quoted += std::ranges::any_of(cells, needs_its_quotes) ? 1 : 0;
    if (rows++ == 0) {
      quoted_header = quoted && std::ranges::none_of(cells, is_bare_word);
      return;
    }
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (is_needlessly_quoted(cells[column])) columns_with_needless_quotes.insert(column);
      if (is_bare_word(cells[column])) columns_with_bare_words.insert(column);
    }
  }

  bool show_plain_text() const {
    if (quoted_header) return false;
    if (only_plain + only_quoted > 0) return only_plain > only_quoted;
    // A writer quotes all text, or only that which needs it.
    return std::ranges::any_of(columns_with_needless_quotes, [this](std::size_t column) {
      return columns_with_bare_words.contains(column);
    });
  }
};

}  // namespace

csv_dialect detect_tab_quoting(input_sample sample, char newline) {
  // The sample may end inside a quoted cell, but hardly this far inside.
  constexpr std::size_t longest_cut_cell = 1 << 20;
  constexpr csv_dialect undecided{.delimiter = '\t', .quoting_undecided = true};
  if (sample.text.find('"') == std::string_view::npos) return undecided;

  const std::size_t width = usual_plain_width(sample.text, newline);
  quoting_signs signs;
  std::vector<csv_cell> cells;
  for (std::string_view rest = sample.text; !rest.empty();) {
    const bool complete = sample.complete || rest.size() > longest_cut_cell;
    const auto record = frame_csv(rest, complete, newline, quoted_tabs, cells);
    if (!record) break;
    rest.remove_prefix(record->size);
    if (!record->flaw.empty())
      signs.only_plain += plain_width(record->text) == width ? 1 : 0;
    else if (cells.size() >= width && !joins_whole_rows(record->text, newline, width))
      signs.count(cells);
  }
  return signs.show_plain_text() ? plain_tabs : signs.any_quoted ? quoted_tabs : undecided;
}

void settle_tab_quoting(std::string_view line, csv_dialect& dialect) {
  if (line.find('"') == std::string_view::npos) return;
  std::vector<csv_cell> cells;
  const std::string_view flaw = frame_csv(line, true, '\n', dialect, cells).value().flaw;
  if (flaw.empty() && std::ranges::none_of(cells, &csv_cell::quoted)) return;
  dialect.quoting_undecided = false;
  const bool is_plain = flaw.empty() ? std::ranges::any_of(cells, is_needlessly_quoted) &&
                                           std::ranges::none_of(cells, needs_its_quotes)
                                     : flaw != unclosed_quote;
  if (is_plain) dialect.quoting = plain_tabs.quoting;
}

bool joins_whole_rows(std::string_view record, char newline, std::size_t width) {
  const std::size_t first_end = record.find(newline);
  return first_end != std::string_view::npos && plain_width(record.substr(0, first_end)) >= width &&
         plain_width(record.substr(record.rfind(newline))) >= width;
}

}  // namespace meander
