#pragma once

// What the text of a cell means.

#include <cstdint>
#include <string_view>

#include <meander/time.hpp>
#include <meander/value.hpp>

namespace meander {

inline bool is_space(char c) {
  return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Positions of sources hold these numbers.
enum class column_type : std::uint8_t {
  text,
  integer,
  real,
  boolean,
  // These two are what a sample suggests. They take no code, such as 0123, for a number.
  seen_integer,
  seen_real,
  /// The column has been empty so far. Its first value settles it.
  unseen,
  decimal,
  timestamp,
};

/// A source's `time_format` and `timezone`.
struct time_style {
  time_parser parser = time_parser();
  bool has_format = false;
};

struct number_style {
  char decimal_mark = '.';
  /// Whether thousands may be set apart even without a fraction, as in 1,234.
  bool grouped = false;
  /// The file has semicolons and has shown no fraction yet, so the mark is a guess.
  bool undecided = false;

  bool operator==(const number_style&) const = default;
  void serialize(auto& archive) { archive(decimal_mark, grouped, undecided); }
};

struct number_reading {
  enum class kind : std::uint8_t {
    none,
    plain,
    /// A number among measurements, but a label elsewhere: +4930123, 12E3.
    doubtful,
    /// Would lose something as a number: 01613900, or an integer beyond 64 bits.
    code,
  };

  kind what = kind::none;
  /// The text has digits that `number` lacks. If it is beyond all floats, `number` is infinite.
  bool rounded = false;
  value number;
};

/// `text` has no spaces around it.
number_reading read_number(std::string_view text, number_style style);

/// As in 1.234 or 12,500.
bool may_group_thousands(std::string_view number);

/// As in 2,500,100 where `separator` is a comma: it cannot be a decimal mark twice.
bool groups_millions(std::string_view text, char separator);

/// For the letters of ASCII.
bool same_but_for_case(std::string_view first, std::string_view second);

/// Decides an undecided style if `text` is a fraction. Throws `record_error` if it may be one or not.
void settle_decimal_mark(std::string_view text, number_style& style, std::string_view column);

/// "NA", "null" and the other ways in which programs write that a number is missing.
bool marks_missing_number(std::string_view text);

/// Reads a cell of a column of numbers or booleans. Throws `record_error` if it does not fit.
value read_typed_cell(std::string_view text, column_type type, number_style style, std::string_view column,
                      arena& memory);

/// Gives a JSON value, or a cell's text, a declared type. Throws `record_error` if that would change its
/// meaning.
value convert_value(value content, column_type type, const time_style& times, std::string_view field,
                    arena& memory);

}  // namespace meander
