#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <meander/step.hpp>
#include <meander/time.hpp>

#include "actors/connectors/formats/csv_columns.hpp"
#include "actors/connectors/formats/input_layout.hpp"
#include "actors/connectors/formats/row_builder.hpp"
#include "actors/connectors/formats/text_input.hpp"

namespace meander {

/// Places are line numbers, except in JSON arrays, where one line can hold many records. Those are counted
/// from here.
inline constexpr std::uint64_t counted_places = std::uint64_t{1} << 47;

/// All that a reader knows besides its input's offset.
struct reading_state {
  enum class json_nesting : std::uint8_t { outside_array, before_element, after_element };

  input_layout layout;
  std::uint64_t last_place = 0;
  json_nesting nesting = json_nesting::outside_array;
  /// A line that is too long has been rejected, and its end is yet to come.
  bool inside_long_line = false;

  void serialize(auto& archive) { archive(layout, last_place, nesting, inside_long_line); }
};

/// Turns text into rows and rejections, a chunk at a time. For a file, a chunk depends only on the bytes,
/// the state and the limit.
class record_reader {
 public:
  record_reader(text_input input, reading_state state, input_hints hints, std::optional<time_reader> time)
      : input_(std::move(input)),
        state_(std::move(state)),
        hints_(std::move(hints)),
        time_(std::move(time)) {}

  void read(std::size_t limit, source_output& out);

  const reading_state& state() const { return state_; }
  text_input::mark position() const { return input_.position(); }
  /// Whether the last read() left no whole record behind.
  bool has_caught_up() const { return caught_up_; }
  bool holds_text() const { return !input_.ahead().empty(); }

 private:
  /// What one read() makes. CSV goes to `columns`, and anything else to `rows`.
  struct chunk {
    source_output& out;
    row_builder rows;
    csv_columns columns;

    std::size_t count() const { return out.places.size() + out.rejected.size() + columns.waiting(); }
  };

  std::size_t max_record_bytes() const;
  bool read_more(std::chrono::milliseconds patience);
  void skip_preamble();
  void skip_long_line(std::size_t most_bytes);
  /// Reads lines for as long as frame_plain_csv() takes them, starting none after `most_bytes`. Returns their
  /// size.
  std::size_t read_plain_csv(std::size_t most_lines, std::size_t most_bytes, chunk& made);
  /// Consumes a record or something between records, or returns false if it needs more text.
  bool advance(chunk& made);
  bool skip_json_punctuation();

  std::optional<frame> find_record(std::string_view text, bool complete);
  std::optional<frame> find_csv_record(std::string_view text, bool complete);
  void accept(const frame& record, chunk& made);
  std::string shown(std::string_view text, std::size_t most_bytes = std::string_view::npos);
  void build_row(std::string_view text, std::uint64_t place, chunk& made);

  text_input input_;
  reading_state state_;
  input_hints hints_;
  std::optional<time_reader> time_;
  std::vector<csv_cell> cells_;
  bool caught_up_ = false;
  /// The next chunk will be much like the last.
  std::size_t last_rows_ = 0;
  std::size_t last_width_ = 0;
};

}  // namespace meander
