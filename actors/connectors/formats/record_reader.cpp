#include "actors/connectors/formats/record_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/error.hpp>

#include "actors/connectors/formats/tab_quoting.hpp"
#include "actors/connectors/formats/time_skimmer.hpp"

namespace meander {
namespace {

constexpr std::chrono::milliseconds first_record_patience{50};
constexpr std::size_t shown_of_long_record = 1024;

using json_nesting = reading_state::json_nesting;

std::string size_text(std::size_t bytes) {
  return bytes % (1 << 20) == 0 ? fmt::format("{} MiB", bytes >> 20) : fmt::format("{} bytes", bytes);
}

}  // namespace

record_reader::chunk::chunk(record_reader& reader, source_output& output)
    : out(output),
      hints(reader.hints_),
      is_csv(reader.state_.layout.format == file_format::csv),
      block(reader.time_ ? &*reader.time_ : nullptr, reader.last_rows_, out),
      csv(reader.state_.layout, hints, block),
      json(hints, block) {}

void record_reader::chunk::flush() {
  if (!block.waiting().empty()) is_csv ? csv.parse() : json.parse();
}

void record_reader::chunk::turn_to_rows() {
  flush();
  table& all = *rows.emplace(hints).rows();
  if (!block.fields()) return;
  const std::uint32_t first_shape = all.add_shape(block.fields());
  const records_ptr columns = block.finish();
  if (!columns) return;
  const auto so_far = columns->to_table();
  all.borrow_from(*so_far);
  for (std::size_t row = 0; row < so_far->size(); ++row)
    std::ranges::copy(so_far->cells(row), all.add_row(first_shape).begin());
}

record_reader record_reader::fork(text_input input, reading_state state) const {
  record_reader other(std::move(input), std::move(state), hints_,
                      time_ ? std::optional(time_->for_trial()) : std::nullopt);
  other.last_rows_ = last_rows_;
  other.last_width_ = last_width_;
  return other;
}

void record_reader::read(std::size_t limit, source_output& out) {
  if (input_.offset() == 0) skip_preamble();
  chunk made(*this, out);
  if (last_width_ > 0) made.rows.emplace(hints_).rows()->reserve(last_rows_, last_rows_ * last_width_);
  const std::size_t expected = hints_.skims ? std::min(limit, chunk_bytes) : last_rows_;
  out.places.reserve(expected);
  if (time_) out.times.reserve(expected);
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
    const std::size_t most_bytes = chunk_end - input_.offset();
    const std::size_t taken =
        skimmer ? skimmer->skim(input_.ahead(), {limit - count(), most_bytes}, state_.last_place, out)
                : read_plain({limit - count(), most_bytes}, made);
    if (taken > 0) {
      input_.consume(taken);
      continue;
    }
    if (!input_.ahead().empty() && advance(made)) continue;
    made.flush();
    caught_up_ = !read_more(count() == 0 ? first_record_patience : std::chrono::milliseconds{0});
  }
  made.flush();
  out.rows = made.rows ? made.rows->rows() : made.block.finish();
  if (out.rows && out.rows->size() == 0) out.rows = nullptr;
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
  last_rows_ = out.rows ? out.rows->size() : 0;
  const table* const rows = made.rows && out.rows ? made.rows->rows().get() : nullptr;
  const bool is_ragged = rows != nullptr && rows->shapes().size() > 1;
  last_width_ = is_ragged ? std::min(rows->fields(0).size(), chunk_bytes / last_rows_) : 0;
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
  try {
    if (!record.flaw.empty()) throw record_error(std::string(record.flaw));
    build_row(record.text, place, made);
  } catch (const record_error& cause) {
    made.flush();
    made.out.rejected.push_back({place, cause.what(), shown(record.text)});
  }
}

std::size_t record_reader::read_plain(line_quota quota, chunk& made) {
  const input_layout& layout = state_.layout;
  const plain_text text{input_.ahead().substr(0, max_record_bytes()), input_.record_decoder() == nullptr};
  if (made.is_csv) return made.csv.add_plain(text, quota, state_.last_place);
  const bool is_plain_json = layout.format == file_format::jsonl && layout.newline == '\n' && !made.rows;
  return is_plain_json ? made.json.add_plain(text, quota, state_.last_place) : 0;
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
  made.flush();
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

  // Decoded text does not lie in the input, so it is parsed alone.
  if (decoded) made.flush();
  made.is_csv ? build_csv_row(text, place, made) : build_object(text, place, made);
  // A skimmer must find the earlier times read.
  if (decoded || hints_.skims) made.flush();
}

void record_reader::build_csv_row(std::string_view text, std::uint64_t place, chunk& made) {
  // Quotes show that a row is meant as a record. Version 0.1.0 skipped it all the same.
  if (is_blank_row(cells_) && (hints_.rounds_numbers || cells_.size() != state_.layout.columns.size() ||
                               std::ranges::none_of(cells_, &csv_cell::quoted)))
    return;
  if (is_null_row(cells_)) cells_[0].quoted = false;
  made.csv.add(place, text, cells_);
}

void record_reader::build_object(std::string_view text, std::uint64_t place, chunk& made) {
  const bool is_line = state_.layout.format == file_format::lines;
  // Joined files have the mark in the middle.
  const std::string_view json = text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  if (!is_line && trimmed(json).empty()) return;
  member line{"line", {}};
  const auto members_in = [&](arena& memory) -> std::span<const member> {
    if (!is_line) return parse_record(json, hints_, memory);
    line.content = value::text(memory.copy(text));
    return {&line, 1};
  };
  if (!made.rows) {
    if (made.json.add(place, text, members_in(made.block.memory()))) return;
    made.turn_to_rows();
  }
  table& rows = *made.rows.value().rows();
  const std::size_t row = rows.size();
  try {
    made.rows.value().add_object(members_in(rows.memory()));
    if (time_) made.out.times.push_back(time_->read(rows, row));
    made.out.places.push_back(place);
  } catch (const record_error&) {
    rows.remove_last_rows(rows.size() - row);
    throw;
  }
}

}  // namespace meander
