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
#include "actors/connectors/formats/json_columns.hpp"
#include "actors/connectors/formats/row_builder.hpp"
#include "actors/connectors/formats/text_input.hpp"

namespace meander {

/// Places are line numbers, except in JSON arrays, where one line can hold many records. Those are counted
/// from here.
inline constexpr std::uint64_t counted_places = std::uint64_t{1} << 47;

/// A chunk begins no record after this many bytes.
inline constexpr std::size_t chunk_bytes = 1 << 20;

/// All that a reader knows besides its input's offset.
struct reading_state {
  enum class json_nesting : std::uint8_t { outside_array, before_element, after_element };

  input_layout layout;
  std::uint64_t last_place = 0;
  json_nesting nesting = json_nesting::outside_array;
  /// A line that is too long has been rejected, and its end is yet to come.
  bool inside_long_line = false;

  bool operator==(const reading_state&) const = default;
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

  // For parallel_reader.

  text_input& input() { return input_; }
  void set_state(reading_state state) { state_ = std::move(state); }
  /// Null if the times have none.
  time_history* history() const { return time_ ? time_->history().get() : nullptr; }
  /// A reader like this one, with a copy of its history, for other text.
  record_reader fork(text_input input, reading_state state) const;

 private:
  /// What one read() makes: columns, until a JSON record has another shape, and from then on `rows`.
  struct chunk {
    explicit chunk(record_reader& reader, source_output& output);

    std::size_t count() const { return out.places.size() + out.rejected.size() + block.waiting().size(); }
    /// Gives the records that wait their places, or rejects them.
    void flush();
    void turn_to_rows();

    source_output& out;
    const input_hints& hints;
    const bool is_csv;
    column_block block;
    csv_columns csv;
    json_columns json;
    std::optional<row_builder> rows;
  };

  std::size_t max_record_bytes() const;
  bool read_more(std::chrono::milliseconds patience);
  void skip_preamble();
  void skip_long_line(std::size_t most_bytes);
  /// Reads some lines in the quick way, if they allow it. Returns their size.
  std::size_t read_plain(line_quota quota, chunk& made);
  /// Consumes a record or something between records, or returns false if it needs more text.
  bool advance(chunk& made);
  bool skip_json_punctuation();

  std::optional<frame> find_record(std::string_view text, bool complete);
  std::optional<frame> find_csv_record(std::string_view text, bool complete);
  void accept(const frame& record, chunk& made);
  std::string shown(std::string_view text, std::size_t most_bytes = std::string_view::npos);
  void build_row(std::string_view text, std::uint64_t place, chunk& made);
  void build_csv_row(std::string_view text, std::uint64_t place, chunk& made);
  void build_object(std::string_view text, std::uint64_t place, chunk& made);

  text_input input_;
  reading_state state_;
  input_hints hints_;
  std::optional<time_reader> time_;
  std::vector<csv_cell> cells_;
  bool caught_up_ = false;
  /// The next chunk will be much like the last.
  std::size_t last_rows_ = 0;
  /// 0 unless the rows had several shapes.
  std::size_t last_width_ = 0;
};

}  // namespace meander
