#include "actors/connectors/formats/record_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/error.hpp>

#include "actors/connectors/formats/plain_csv.hpp"
#include "actors/connectors/formats/tab_quoting.hpp"
#include "actors/connectors/formats/time_skimmer.hpp"

namespace meander {
namespace {

constexpr std::uint64_t chunk_bytes = 1 << 20;
constexpr std::chrono::milliseconds first_record_patience{50};
constexpr std::size_t shown_of_long_record = 1024;

using json_nesting = reading_state::json_nesting;

std::string size_text(std::size_t bytes) {
  return bytes % (1 << 20) == 0 ? fmt::format("{} MiB", bytes >> 20) : fmt::format("{} bytes", bytes);
}

}  // namespace

void record_reader::read(std::size_t limit, source_output& out) {
  if (input_.offset() == 0) skip_preamble();
  chunk made{out, row_builder(hints_),
             csv_columns(state_.layout, hints_, time_ ? &*time_ : nullptr, last_rows_, out)};
  table& rows = *made.rows.rows();
  if (last_width_ > 0) rows.reserve(last_rows_, last_rows_ * last_width_);
  out.places.reserve(last_rows_);
  if (time_) out.times.reserve(last_rows_);
  const std::uint64_t chunk_end = input_.offset() + chunk_bytes;
  const auto count = [&made] { return made.count(); };
  std::optional<time_skimmer> skimmer;
  if (hints_.skims) skimmer.emplace(state_.layout, hints_, time_.value());
  caught_up_ = false;
  while (!caught_up_ && count() < limit && input_.offset() < chunk_end) {
    if (!input_.ahead().empty() && state_.inside_long_line) {
      skip_long_line(chunk_end - input_.offset());
      continue;
    }
    const std::size_t taken = skimmer ? skimmer->skim(input_.ahead(), limit - count(), state_.last_place, out)
                                      : read_plain_csv(limit - count(), chunk_end - input_.offset(), made);
    if (taken > 0) {
      input_.consume(taken);
      continue;
    }
    if (!input_.ahead().empty() && advance(made)) continue;
    made.columns.parse();
    caught_up_ = !read_more(count() == 0 ? first_record_patience : std::chrono::milliseconds{0});
  }
  out.rows = made.columns.finish();
  while (input_.ahead().empty() && input_.more()) {
  }
  out.finished = input_.ahead().empty() && input_.complete();

  if (out.finished && state_.nesting != json_nesting::outside_array) {
    // The complaint counts as a record, so it may have to wait for the next chunk.
    out.finished = count() < limit;
    if (out.finished) {
      out.rejected.push_back({++state_.last_place, "the input ends before its JSON array is closed", ""});
      state_.nesting = json_nesting::outside_array;
    }
  }
  caught_up_ = input_.complete() ? out.finished : caught_up_ || !holds_text();
  if (rows.size() > 0) {
    last_width_ = std::min(rows.fields(0).size(), chunk_bytes / rows.size());
    out.rows = made.rows.rows();
  }
  last_rows_ = out.rows ? out.rows->size() : 0;
}

std::size_t record_reader::max_record_bytes() const {
  // JSON records hold arrays, of a million numbers too. In CSV a long record is mostly a stray quote.
  const bool json = state_.layout.format == file_format::json || state_.layout.format == file_format::jsonl;
  return hints_.max_record_bytes.value_or(json ? 256 << 20 : 16 << 20);
}

/// A record is framed from its start each time, so a long one is tried again only when it has doubled.
bool record_reader::read_more(std::chrono::milliseconds patience) {
  const std::size_t held = input_.ahead().size();
  if (held < chunk_bytes) return input_.more(patience);
  input_.reserve(max_record_bytes());
  const std::size_t goal = std::min(2 * held, max_record_bytes() + 1);
  bool has_grown = false;
  while (input_.ahead().size() < goal && input_.more(patience)) has_grown = true;
  return has_grown;
}

void record_reader::skip_preamble() {
  input_.consume(state_.layout.preamble_bytes);
  state_.last_place += state_.layout.preamble_lines;
  if (state_.layout.format == file_format::json) state_.last_place |= counted_places;
}

void record_reader::skip_long_line(std::size_t most_bytes) {
  const std::string_view text = input_.ahead().substr(0, most_bytes);
  const std::size_t end = text.find(state_.layout.newline);
  state_.inside_long_line = end == std::string_view::npos;
  input_.consume(state_.inside_long_line ? text.size() : end + 1);
}

bool record_reader::skip_json_punctuation() {
  const char next = input_.ahead().front();
  const bool in_array = state_.nesting != json_nesting::outside_array;
  if (next == '[' && !in_array)
    state_.nesting = json_nesting::before_element;
  else if (next == ']' && in_array)
    state_.nesting = json_nesting::outside_array;
  else if (next == ',' && state_.nesting == json_nesting::after_element)
    state_.nesting = json_nesting::before_element;
  else if (!trimmed({&next, 1}).empty())
    return false;
  input_.consume(1);
  return true;
}

std::optional<frame> record_reader::find_record(std::string_view text, bool complete) {
  const input_layout& layout = state_.layout;
  if (layout.format == file_format::csv) return find_csv_record(text, complete);
  if (layout.format == file_format::json) return frame_json_value(text, complete);
  return frame_line(text, complete, layout.newline);
}

std::optional<frame> record_reader::find_csv_record(std::string_view text, bool complete) {
  input_layout& layout = state_.layout;
  if (layout.dialect.quoting_undecided) {
    if (const auto line = frame_line(text, complete, layout.newline))
      settle_tab_quoting(line->text, layout.dialect);
  }
  // The only value that is returned, so that it is made in place.
  auto record = frame_csv(text, complete, layout.newline, layout.dialect, cells_);
  if (record && record->lines > 1 && layout.dialect.delimiter == '\t' && !hints_.quoting &&
      joins_whole_rows(record->text, layout.newline, layout.columns.size())) {
    record = frame_line(text, complete, layout.newline);
    record.value().flaw =
        "a quote would join lines that are each a whole row; say `quote: none` if quotes are ordinary "
        "characters, or `quote: '\"'` if they enclose cells";
  }
  return record;
}

void record_reader::accept(const frame& record, chunk& made) {
  const std::uint64_t place = state_.last_place + 1;
  state_.last_place += record.lines;
  source_output& out = made.out;
  table& rows = *made.rows.rows();
  const std::size_t rows_before = rows.size();
  try {
    if (!record.flaw.empty()) throw record_error(std::string(record.flaw));
    build_row(record.text, place, made);
    if (rows.size() == rows_before) return;
    if (time_) out.times.push_back(time_->read(rows, rows.size() - 1));
    out.places.push_back(place);
  } catch (const record_error& cause) {
    if (rows.size() > rows_before) rows.remove_last_row();
    made.columns.parse();
    out.rejected.push_back({place, cause.what(), shown(record.text)});
  }
}

std::size_t record_reader::read_plain_csv(std::size_t most_lines, std::size_t most_bytes, chunk& made) {
  const input_layout& layout = state_.layout;
  if (layout.format != file_format::csv || layout.dialect.padded || layout.columns.empty()) return 0;
  const std::string_view text = input_.ahead().substr(0, max_record_bytes());
  const char newline = layout.newline;
  const csv_dialect dialect = layout.dialect;
  std::size_t taken = 0;
  for (; most_lines > 0 && taken < most_bytes; --most_lines) {
    const std::span<csv_cell> cells = made.columns.next_cells();
    const frame record = frame_plain_csv(text.substr(taken), newline, dialect, cells);
    if (record.size == 0) break;
    ++state_.last_place;
    if (!is_blank_row(cells)) made.columns.add_next(state_.last_place, record.text);
    taken += record.size;
  }
  return taken;
}

bool record_reader::advance(chunk& made) {
  const bool json_values = state_.layout.format == file_format::json;
  if (json_values && skip_json_punctuation()) return true;

  // Looking no further than the limit makes the outcome independent of how much happens to be buffered.
  const bool beyond_limit = input_.ahead().size() > max_record_bytes();
  const std::string_view text = input_.ahead().substr(0, max_record_bytes());
  if (const auto record = find_record(text, input_.complete() && !beyond_limit)) {
    accept(*record, made);
    input_.consume(record->size);
    if (state_.nesting == json_nesting::before_element) state_.nesting = json_nesting::after_element;
    return true;
  }
  if (!beyond_limit) return false;

  const std::string limit = size_text(max_record_bytes()) + ", the limit that `max_record` sets";
  const std::string too_long = "the record is longer than " + limit;
  if (json_values) {
    throw fatal_error(fmt::format("{} record {}: {}, or a bracket or quote is never closed", hints_.name,
                                  state_.last_place - counted_places + 1, too_long));
  }
  const std::string_view line = text.substr(0, text.find(state_.layout.newline));
  const std::string cause = line.size() < text.size() ? "a quote is not closed within " + limit : too_long;
  made.columns.parse();
  made.out.rejected.push_back({++state_.last_place, cause, shown(line, shown_of_long_record)});
  state_.inside_long_line = true;
  return true;
}

std::string record_reader::shown(std::string_view text, std::size_t most_bytes) {
  text_decoder* const decoder = input_.record_decoder();
  const std::string decoded = decoder != nullptr ? decoder->decoded(text) : "";
  return escaped_utf8(decoder != nullptr && is_utf8(decoded) ? decoded : text, most_bytes);
}

/// Adds nothing for a blank record.
void record_reader::build_row(std::string_view text, std::uint64_t place, chunk& made) {
  const input_layout& layout = state_.layout;
  std::optional<std::string> decoded;
  if (text_decoder* decoder = input_.record_decoder(); decoder != nullptr && ascii_size(text) < text.size()) {
    text = decoded.emplace(decoder->decoded(text));
    if (layout.format == file_format::csv) frame_csv(text, true, layout.newline, layout.dialect, cells_);
  }
  if (!is_utf8(text)) throw record_error(undecodable("the record", hints_, layout));

  if (layout.format == file_format::lines) {
    made.rows.add_line(text);
  } else if (layout.format == file_format::csv) {
    if (is_blank_row(cells_)) return;
    // Decoded text does not lie in the input, so it is parsed alone.
    if (decoded) made.columns.parse();
    made.columns.add(place, text, cells_);
    if (decoded) made.columns.parse();
  } else {
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());  // Joined files.
    if (!trimmed(text).empty()) made.rows.add_json(text);
  }
}

}  // namespace meander
