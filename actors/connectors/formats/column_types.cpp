// Decides the types of a CSV file's columns, and its decimal mark, by counting what the sample's cells hold.

#include <fmt/core.h>

#include <algorithm>

#include <meander/error.hpp>
#include <meander/time.hpp>

#include "actors/connectors/formats/input_layout.hpp"

namespace meander {
namespace {

using kind = number_reading::kind;

/// Plain spaces do not count: they also divide telephone numbers.
bool has_thousands_separator(std::string_view text) {
  const auto has = [text](std::string_view part) { return text.find(part) != std::string_view::npos; };
  return has(",") || has("\u00a0") || has("\u202f");
}

/// Numbers that have one particular decimal mark.
struct fractions {
  std::size_t count = 0;
  /// Some of them cannot be whole numbers with their thousands set apart.
  bool certain = false;
  /// Some have their thousands set apart as well, as 1,234.5 has.
  bool grouped = false;
  std::string_view example;

  void add(std::string_view number) {
    ++count;
    certain = certain || !may_group_thousands(number);
    const std::string_view digits = number.substr(number.find_first_of("0123456789.,"));
    grouped = grouped || digits.find_first_not_of("0123456789") < digits.find_last_of(".,");
    example = number;
  }
  void add(const fractions& other) {
    count += other.count;
    certain = certain || other.certain;
    grouped = grouped || other.grouped;
    if (other.count > 0) example = other.example;
  }
};

struct column_tally {
  std::size_t integers = 0;
  std::size_t dates = 0;  ///< Integers such as 20170105.
  fractions with_point;
  fractions with_comma;
  std::size_t exponents = 0;  ///< Such as 1e-05, with neither mark.
  /// Such as 2.500.100. With more points than two it may be an IP address.
  std::size_t millions_with_points = 0;
  std::size_t words = 0;
  std::size_t missing_marks = 0;
  std::size_t empty_texts = 0;
  bool has_code = false;
  /// Otherwise "" stands among bare cells, which is how Python writes a missing number.
  bool has_quoted_content = false;

  void count(std::string_view text, number_style style, bool try_comma) {
    // No number begins with a letter, or ends with anything but a digit.
    if ((text.front() >= 'A' && text.front() <= 'z') || text.back() < '0' || text.back() > '9') {
      ++(marks_missing_number(text) ? missing_marks : words);
      return;
    }
    number_reading read = read_number(text, style);
    if (read.what == kind::none && try_comma && text.find(',') != std::string_view::npos) {
      style.decimal_mark = ',';
      read = read_number(text, style);
    }
    if (read.what == kind::none && try_comma && std::ranges::count(text, '.') == 2 &&
        groups_millions(text, '.')) {
      ++millions_with_points;
      with_comma.certain = with_comma.grouped = true;
      return;
    }
    if (read.what == kind::none && groups_millions(text, ',')) with_point.certain = with_point.grouped = true;
    // Counting 1,500 as a number gets it rejected with advice, where a word would turn the column into text.
    if (read.what == kind::none && has_thousands_separator(text)) read = read_number(text, {'.', true});
    if (read.what == kind::code) {
      has_code = true;
    } else if (read.what != kind::plain) {
      ++(marks_missing_number(text) ? missing_marks : words);
    } else if (read.number.type() == value::kind::integer) {
      ++integers;
      dates += detail::looks_like_date(read.number.as_integer()) ? 1 : 0;
    } else if (text.find(style.decimal_mark) == std::string_view::npos) {
      ++exponents;
    } else {
      (style.decimal_mark == ',' ? with_comma : with_point).add(text);
    }
  }

  /// A few words among numbers are bad cells, which are better rejected than allowed to turn the column
  /// into text. Whole numbers are often labels, so they need a larger majority than measurements do.
  column_type verdict(char decimal_mark) const {
    const std::size_t reals = exponents + (decimal_mark == ',' ? with_comma : with_point).count;
    const fractions& other_mark = decimal_mark == ',' ? with_point : with_comma;
    const std::size_t millions = decimal_mark == ',' ? millions_with_points : 0;
    const std::size_t others = words + millions_with_points - millions +
                               (has_quoted_content ? empty_texts : 0) +
                               (other_mark.certain ? other_mark.count : 0);
    const std::size_t whole = integers + millions + (other_mark.certain ? 0 : other_mark.count);
    if (has_code) return column_type::text;
    if (whole + reals == 0)
      return others + missing_marks + empty_texts > 0 ? column_type::text : column_type::unseen;
    if (reals > 0) return whole + reals > others ? column_type::seen_real : column_type::text;
    return whole >= 9 * others ? column_type::seen_integer : column_type::text;
  }
};

std::vector<column_tally> tally_columns(input_sample sample, const input_hints& hints,
                                        const input_layout& layout) {
  std::vector<column_tally> tallies(layout.columns.size());
  const bool try_comma = !hints.decimal_mark && layout.dialect.delimiter != ',';
  std::vector<csv_cell> cells;
  for (std::string_view rest = sample.text.substr(layout.preamble_bytes); !rest.empty();) {
    const auto record = frame_csv(rest, sample.complete, layout.newline, layout.dialect, cells);
    if (!record) break;
    rest.remove_prefix(record->size);
    while (cells.size() > tallies.size() && cells.back().blank()) cells.pop_back();
    if (!record->flaw.empty() || cells.size() != tallies.size()) continue;
    if (is_null_row(cells) && !hints.rounds_numbers) continue;
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (const auto text = trimmed(cells[column].text); !text.empty()) {
        tallies[column].count(text, layout.numbers, try_comma);
        tallies[column].has_quoted_content |= cells[column].quoted;
      } else if (cells[column].quoted && !std::ranges::all_of(cells, &csv_cell::quoted)) {
        ++tallies[column].empty_texts;  // Where every cell is quoted, "" says nothing.
      }
    }
  }
  return tallies;
}

number_style detect_number_style(const std::vector<column_tally>& tallies, const input_hints& hints,
                                 const input_layout& layout) {
  fractions points;
  fractions commas;
  for (std::size_t column = 0; column < tallies.size(); ++column) {
    const auto declared = hints.types.find(layout.columns[column]);
    if (declared != hints.types.end() && declared->second == column_type::text) continue;
    if (tallies[column].verdict('.') != column_type::text) points.add(tallies[column].with_point);
    if (tallies[column].verdict(',') != column_type::text) commas.add(tallies[column].with_comma);
  }
  if (points.certain && (!commas.certain || points.count >= commas.count)) return {'.', points.grouped};
  if (commas.certain) return {',', commas.grouped};
  // Semicolons are the delimiter where the comma is the decimal mark.
  const bool semicolons = layout.dialect.delimiter == ';';
  const fractions& unexpected = semicolons ? points : commas;
  if (unexpected.count > 0) {
    throw fatal_error(
        fmt::format("{}: '{}' may be a fraction or a number of thousands; say which mark starts a fraction, "
                    "with `decimal: point` or `decimal: comma`",
                    hints.name, unexpected.example));
  }
  return {.decimal_mark = commas.count > 0 ? ',' : '.', .undecided = semicolons && commas.count == 0};
}

}  // namespace

void detect_column_types(input_sample sample, const input_hints& hints, input_layout& layout) {
  if (hints.decimal_mark) layout.numbers = {*hints.decimal_mark, true};
  const auto tallies = tally_columns(sample, hints, layout);
  if (!hints.decimal_mark) layout.numbers = detect_number_style(tallies, hints, layout);
  for (std::size_t column = 0; column < tallies.size(); ++column) {
    const column_tally& tally = tallies[column];
    const bool is_time = layout.columns[column] == hints.time_field;
    // As a number, 20170105 would be a moment in the first hours of 1970.
    const bool compact_dates = is_time && tally.dates * 10 > tally.integers * 9;
    layout.types.push_back(compact_dates ? column_type::text : tally.verdict(layout.numbers.decimal_mark));
  }
  apply_declared_types(hints, layout);
}

void apply_declared_types(const input_hints& hints, input_layout& layout) {
  if (hints.quoting) layout.dialect = {layout.dialect.delimiter, layout.dialect.padded, *hints.quoting};
  if (hints.decimal_mark) layout.numbers = {*hints.decimal_mark, true};
  for (std::size_t column = 0; column < layout.columns.size(); ++column) {
    const auto declared = hints.types.find(layout.columns[column]);
    if (declared != hints.types.end()) layout.types[column] = declared->second;
  }
}

}  // namespace meander
