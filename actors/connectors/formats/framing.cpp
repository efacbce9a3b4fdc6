#include "actors/connectors/formats/framing.hpp"

#include <algorithm>
#include <array>

namespace meander {
namespace {

constexpr auto npos = std::string_view::npos;

/// The quote that closes a cell whose content starts at `from`.
std::size_t find_closing_quote(std::string_view text, std::size_t from, csv_quoting quoting,
                               bool& has_escapes) {
  const std::array<char, 2> marks{quoting.quote, quoting.escape};
  for (std::size_t at = from;; at += 2) {
    at = quoting.escape == csv_quoting::none ? text.find(quoting.quote, at)
                                             : text.find_first_of(marks.data(), at, marks.size());
    if (at == npos) return at;
    if (text[at] == quoting.quote && (at + 1 == text.size() || text[at + 1] != quoting.quote)) return at;
    has_escapes = true;
  }
}

}  // namespace

std::optional<frame> frame_line(std::string_view text, bool complete, char newline) {
  const std::size_t end = text.find(newline);
  if (end == npos && !complete) return std::nullopt;
  std::string_view line = text.substr(0, end);
  while (line.ends_with('\r')) line.remove_suffix(1);
  return frame{line, end == npos ? text.size() : end + 1};
}

std::optional<frame> frame_json_value(std::string_view text, bool complete) {
  const auto first = [text](std::size_t size) { return frame{text.substr(0, size), size}; };
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (in_string) {
      if (c == '\\') ++at;
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (depth == 0) {
      if (at > 0 && (c == ',' || c == ']' || is_space(c))) return first(at);
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return first(at + 1);
    }
  }
  return complete ? std::optional(first(text.size())) : std::nullopt;
}

std::string csv_cell::unescaped(csv_quoting quoting) const {
  const auto is_mark = [&](std::size_t at) {
    return at < text.size() && text[at] != csv_quoting::none &&
           (text[at] == quoting.quote || text[at] == quoting.escape);
  };
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (has_escapes && is_mark(at) && is_mark(at + 1)) ++at;
    plain += text[at];
  }
  return plain;
}

// Every path returns `record` itself. A copy of it, just after it is written, costs a tenth of a file's
// reading.
std::optional<frame> frame_csv(std::string_view text, bool complete, char newline, csv_dialect dialect,
                               std::vector<csv_cell>& cells) {
  cells.clear();
  std::optional<frame> record = frame_line(text, complete, newline);
  if (!record) return record;
  std::string_view flaw;
  bool is_whole = true;

  std::size_t end = record->text.size();
  for (std::size_t at = 0;; ++at) {
    if (cells.size() == max_fields) {
      flaw = "the row has more than 16384 cells";
      break;
    }
    while (dialect.padded && at < end && text[at] == ' ') ++at;
    csv_cell& cell = cells.emplace_back();
    const std::size_t start = at;
    if (at == end || text[at] != dialect.quoting.quote || text[at] == csv_quoting::none) {
      at = find_delimiter(text, at, end, dialect.delimiter);
      cell.text = {text.data() + start, at - start};
    } else {
      at = find_closing_quote(text, start + 1, dialect.quoting, cell.has_escapes);
      if (at == npos) {
        flaw = unclosed_quote;
        is_whole = complete;
        break;
      }
      cell.quoted = true;
      cell.text = text.substr(start + 1, at - start - 1);
      if (++at > end) {
        const auto last_line = frame_line(text.substr(at), complete, newline);
        if (!last_line) {
          is_whole = false;
          break;
        }
        end = at + last_line->text.size();
        record->text = text.substr(0, end);
        record->size = at + last_line->size;
        record->lines += static_cast<std::uint64_t>(std::ranges::count(cell.text, newline));
      }
      while (at < end && text[at] == ' ' && dialect.delimiter != ' ') ++at;
      if (at < end && text[at] != dialect.delimiter) {
        flaw =
            "text follows a closing quote; a quote inside a quoted cell is written twice, unless `escape` or "
            "`quote: none` says otherwise";
        break;
      }
    }
    if (at == end) return record;
  }
  record = is_whole ? frame_line(text, complete, newline) : std::nullopt;
  if (record) record->flaw = flaw;
  return record;
}

}  // namespace meander
