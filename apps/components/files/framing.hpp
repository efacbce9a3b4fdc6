#pragma once

// Finds where the first record of some text ends. Each function takes `complete`, which says that no text
// follows, and returns nothing if it needs more. More text never changes an answer.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace meander {

inline constexpr std::size_t max_fields = 16384;

struct frame {
  std::string_view text;  ///< Without its line end.
  std::size_t size = 0;   ///< With it.
  std::uint64_t lines = 1;
  /// Why the record cannot be read, if so.
  std::string_view flaw;
};

std::string_view trimmed(std::string_view text);

/// `newline` is a line feed, which carriage returns may precede, or a carriage return.
std::optional<frame> frame_line(std::string_view text, bool complete, char newline);

/// One JSON value, by its brackets and quotes alone. `text` starts with the value.
std::optional<frame> frame_json_value(std::string_view text, bool complete);

struct csv_dialect {
  char delimiter = ',';
  /// Spaces after a delimiter are not part of the cell.
  bool padded = false;

  bool operator==(const csv_dialect&) const = default;
  void serialize(auto& archive) { archive(delimiter, padded); }
};

struct csv_cell {
  std::string_view text;  ///< Without the enclosing quotes.
  bool quoted = false;
  bool has_doubled_quotes = false;

  bool blank() const { return trimmed(text).empty(); }
  std::string unescaped() const;
};

/// Also splits the record into `cells`. One whose quotes are wrong ends with its first line, so that a stray
/// quote does not swallow the records after it.
std::optional<frame> frame_csv(std::string_view text, bool complete, char newline, csv_dialect dialect,
                               std::vector<csv_cell>& cells);

/// An empty line, or one of spaces and delimiters.
bool is_blank_row(const std::vector<csv_cell>& cells);

}  // namespace meander
