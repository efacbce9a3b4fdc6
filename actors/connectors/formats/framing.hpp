#pragma once

// Finds where the first record of some text ends. Each function takes `complete`, which says that no text
// follows, and returns nothing if it needs more. More text never changes an answer.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "actors/engine/text/cells.hpp"

namespace meander {

inline constexpr std::size_t max_fields = 16384;

struct frame {
  std::string_view text;  ///< Without its line end.
  std::size_t size = 0;   ///< With it.
  std::uint64_t lines = 1;
  /// Why the record cannot be read, if so.
  std::string_view flaw;
};

/// `newline` is a line feed, which carriage returns may precede, or a carriage return.
std::optional<frame> frame_line(std::string_view text, bool complete, char newline);

/// One JSON value, by its brackets and quotes alone. `text` starts with the value.
std::optional<frame> frame_json_value(std::string_view text, bool complete);

struct csv_quoting {
  static constexpr char none = '\0';

  char quote = '"';
  /// Inside quotes, it makes the quote or the escape after it an ordinary character. Doubling always does.
  char escape = none;

  bool operator==(const csv_quoting&) const = default;
  void serialize(auto& archive) { archive(quote, escape); }
};

struct csv_dialect {
  char delimiter = ',';
  /// Spaces after a delimiter are not part of the cell.
  bool padded = false;
  csv_quoting quoting;
  /// The file has tabs, and no cell has begun with a quote yet, so it may not be quoted at all.
  bool quoting_undecided = false;

  bool operator==(const csv_dialect&) const = default;
  /// A replay must arrive at the very bytes that were logged, perhaps by a release that saved only `padded`.
  /// So the rest shares its number, and adds nothing to it for RFC 4180's quotes.
  void serialize(auto& archive) {
    const auto byte = [](int c) { return static_cast<std::uint32_t>(c & 0xFF); };
    std::uint32_t packed = (padded ? 1U : 0U) | (quoting_undecided ? 2U : 0U) |
                           byte(quoting.quote ^ '"') << 8 | byte(quoting.escape) << 16;
    archive(delimiter, packed);
    if (!archive.loads) return;
    padded = (packed & 1) != 0;
    quoting_undecided = (packed & 2) != 0;
    quoting = {static_cast<char>(packed >> 8 ^ '"'), static_cast<char>(packed >> 16)};
  }
};

struct csv_cell {
  std::string_view text;  ///< Without the enclosing quotes.
  bool quoted = false;
  bool has_escapes = false;

  bool blank() const { return trimmed(text).empty(); }
  std::string unescaped(csv_quoting quoting) const;
};

/// Where an unquoted cell ends. It tests eight bytes at a time: cells are too short for memchr to pay, and
/// too uneven for the end of a loop over bytes to be predicted.
inline std::size_t find_delimiter(std::string_view text, std::size_t at, std::size_t end, char delimiter) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  for (std::uint64_t word = 0; at < end && at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    word ^= each_byte * static_cast<unsigned char>(delimiter);
    const std::uint64_t zeros = (word - each_byte) & ~word & each_byte << 7;
    if (zeros != 0) return std::min(end, at + static_cast<std::size_t>(std::countr_zero(zeros)) / 8);
  }
  while (at < end && text[at] != delimiter) ++at;
  return std::min(at, end);
}

inline constexpr std::string_view unclosed_quote = "a quote is never closed";

/// Also splits the record into `cells`. One whose quotes are wrong ends with its first line, so that a stray
/// quote does not swallow the records after it.
std::optional<frame> frame_csv(std::string_view text, bool complete, char newline, csv_dialect dialect,
                               std::vector<csv_cell>& cells);

/// An empty line, or one of spaces and delimiters.
inline bool is_blank_row(std::span<const csv_cell> cells) {
  // A lone "" is how a row of one empty text is written.
  return std::ranges::all_of(cells, &csv_cell::blank) && !(cells.size() == 1 && cells[0].quoted);
}

/// `"",,` is how a record of nulls alone is written, since spreadsheets save their empty rows as `,,`.
inline bool is_null_row(std::span<const csv_cell> cells) {
  return cells.size() > 1 && cells[0].quoted && cells[0].text.empty() &&
         std::ranges::all_of(cells.subspan(1),
                             [](const csv_cell& cell) { return !cell.quoted && cell.text.empty(); });
}

}  // namespace meander
