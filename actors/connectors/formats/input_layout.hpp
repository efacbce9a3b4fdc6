#pragma once

// How an input is written. It is worked out once, from a sample at the start, and then kept in the source's
// position.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "actors/connectors/formats/file_format.hpp"
#include "actors/connectors/formats/framing.hpp"
#include "actors/connectors/formats/text_input.hpp"
#include "actors/engine/text/cells.hpp"

namespace meander {

/// What a job says about its input. The rest is detected.
struct input_hints {
  std::string name;      ///< For messages.
  std::string encoding;  ///< Empty for UTF-8.
  std::optional<file_format> format;
  std::map<std::string, column_type> types;
  std::vector<std::string> decimal_fields;
  time_style times;
  /// See task_context::rounds_numbers.
  bool rounds_numbers = false;
  std::optional<char> delimiter;
  /// The delimiter if the text shows none, as with a single column.
  char usual_delimiter = ',';
  std::optional<csv_quoting> quoting;
  std::optional<char> decimal_mark;
  std::optional<std::uint64_t> header_line;
  /// The file is known to have a header, even if that looks like data.
  bool has_header = false;
  /// Names for the columns of a file that has no header.
  std::vector<std::string> columns;
  /// The event-time field, unless the job gives its format.
  std::string time_field;
  std::optional<std::size_t> max_record_bytes;
  /// The reading is that of a scan, whose positions are never stored.
  bool is_scan = false;
  /// Only places and times are wanted. See `time_skimmer`.
  bool skims = false;
  /// If not empty, records may lack every other field.
  std::vector<std::string> only_fields;
};

struct input_layout {
  /// `json` stands for values that may span lines, in an array or one after another.
  file_format format = file_format::lines;
  char newline = '\n';
  /// The first character beyond ASCII is UTF-8, so bytes that are not point to damage. For messages only.
  bool surely_utf8 = false;
  /// What precedes the first record: a byte-order mark, a title, the header.
  std::uint64_t preamble_bytes = 0;
  std::uint64_t preamble_lines = 0;

  // For CSV.
  csv_dialect dialect;
  number_style numbers;
  std::vector<std::string> columns;
  std::vector<column_type> types;

  bool operator==(const input_layout&) const = default;
  void serialize(auto& archive) {
    archive(format, newline, surely_utf8, preamble_bytes, preamble_lines, dialect, numbers, columns, types);
  }
};

inline constexpr std::size_t sample_bytes = 4 << 20;

struct input_sample {
  std::string_view text;
  bool complete = false;            ///< It is the whole input.
  text_decoder* decoder = nullptr;  ///< See `text_input::record_decoder`.

  std::string decoded(std::string_view part) const {
    return decoder ? decoder->decoded(part) : std::string(part);
  }
};

/// The start of a file, or what standard input has to give at once. Valid until the input's next more().
input_sample take_sample(text_input& input);

/// Says that `what` is not text in the encoding that it is read in, and what to do.
std::string undecodable(std::string_view what, const input_hints& hints, const input_layout& layout);

/// All but the columns' types. Throws `fatal_error` for input that is not text, or has no header.
input_layout detect_layout(input_sample sample, const input_hints& hints);

/// The CSV part of detect_layout(). The sample starts after any byte-order mark.
void detect_header(input_sample sample, const input_hints& hints, input_layout& layout);

/// Fills in `types` and `numbers`. Throws `fatal_error` if the numbers can be read in two ways.
void detect_column_types(input_sample sample, const input_hints& hints, input_layout& layout);

/// Lets what the job declares override what was detected.
void apply_declared_types(const input_hints& hints, input_layout& layout);

}  // namespace meander
