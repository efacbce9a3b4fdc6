#include "actors/connectors/file/chunk_cutter.hpp"

#include <algorithm>

#include "actors/connectors/formats/record_reader.hpp"
#include "actors/connectors/formats/stop_index.hpp"

namespace meander {
namespace {

constexpr std::size_t most_cut_bytes = 2 * chunk_bytes;

/// Whether the input has that byte, once it has read as far as it must.
bool reaches(text_input& input, std::size_t at) {
  while (input.ahead().size() <= at) {
    if (!input.prefetch()) return false;
  }
  return true;
}

std::optional<chunk_cut> cut_json_values(text_input& input, std::size_t start, std::size_t limit) {
  chunk_cut cut{start};
  while (reaches(input, cut.end)) {
    if (cut.places == limit || cut.end - start >= chunk_bytes) return cut;
    const std::string_view text = input.ahead().substr(cut.end);
    if (is_space(text.front()) || text.front() == ',' || text.front() == ']') {
      ++cut.end;
    } else if (const auto record = frame_json_value(text, false)) {
      cut.end += record->size;
      ++cut.places;
    } else if (input.ahead().size() - start > most_cut_bytes || !input.prefetch()) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<chunk_cut> cut_chunk(text_input& input, std::size_t start, std::size_t limit,
                                   const input_layout& layout) {
  if (layout.format == file_format::json) return cut_json_values(input, start, limit);
  const bool is_csv = layout.format == file_format::csv;
  const bool counts_blanks = layout.format == file_format::lines;
  const char newline = layout.newline;
  const char delimiter = is_csv ? layout.dialect.delimiter : ' ';
  const csv_quoting quoting = layout.dialect.quoting;
  const char quote = is_csv && quoting.quote != csv_quoting::none ? quoting.quote : newline;
  const auto is_filler = [delimiter](char c) {
    return static_cast<unsigned char>(c) <= ' ' || c == delimiter;
  };

  stop_index index(newline, quote, quote);
  chunk_cut cut{start};
  std::size_t records = 0;
  bool is_quoted = false;
  for (std::size_t at = start; at - start < most_cut_bytes && reaches(input, at + 1);
       at += index.window().size()) {
    const std::string_view text = input.ahead();
    for (const std::uint16_t stop : index.find(text.substr(at, text.size() - 1 - at))) {
      const std::size_t here = at + stop;
      if (text[here] != newline) {
        // A quote opens only at a cell's start, or as the second of two.
        const char before = here == cut.end ? delimiter : text[here - 1];
        is_quoted = is_quoted
                        ? before == quoting.escape
                        : before == delimiter || before == quote || (before == ' ' && layout.dialect.padded);
        continue;
      }
      ++cut.places;
      if (is_quoted) continue;
      std::size_t content = cut.end;
      while (is_filler(text[content]) && content < here) ++content;
      if (content < here || counts_blanks) ++records;
      cut.end = here + 1;
      if (records == limit || cut.end - start >= chunk_bytes) return cut;
    }
  }
  return std::nullopt;
}

}  // namespace meander
