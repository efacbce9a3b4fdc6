#include "actors/connectors/formats/csv_columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include <meander/error.hpp>

#include "actors/connectors/formats/row_builder.hpp"

namespace meander {
namespace {

column_type type_of_first_value(std::string_view text, number_style style) {
  const number_reading read = read_number(text, style);
  if (read.what != number_reading::kind::plain) return column_type::text;
  return read.number.type() == value::kind::integer ? column_type::seen_integer : column_type::seen_real;
}

}  // namespace

/// Steps through the stops of a text, a line at a time.
class csv_columns::line_cutter {
 public:
  /// The cells' starts count from `offset` bytes before the text.
  line_cutter(const char* text, std::span<const std::uint16_t> stops, std::size_t offset,
              const input_layout& layout)
      : text_(text),
        stop_(stops.data()),
        end_(stops.data() + stops.size()),
        offset_(offset),
        width_(layout.columns.size()),
        newline_(layout.newline),
        delimiter_(layout.dialect.delimiter),
        quote_(layout.dialect.quoting.quote),
        takes_quotes_(quote_ != csv_quoting::none && layout.dialect.quoting.escape == csv_quoting::none &&
                      !layout.dialect.quoting_undecided) {}

  std::size_t taken() const { return start_; }

  /// The next line without its end, with the cells that frame_csv() would give. Empty if it may be blank, or
  /// is anything but a whole record of the header's width.
  [[gnu::always_inline]] std::string_view cut(cell_span* cells) {
    if (static_cast<std::size_t>(end_ - stop_) < width_) return {};
    int misfit = 0;
    std::size_t from = start_;
    for (std::size_t column = 0; column + 1 < width_; ++column) {
      const std::size_t at = stop_[column];
      misfit |= text_[at] ^ delimiter_;
      cells[column] = span_of(offset_ + from, at - from, false, false);
      from = at + 1;
    }
    const std::uint16_t* next = stop_ + width_;
    if (misfit == 0 && text_[next[-1]] == newline_) {
      cells[width_ - 1] = span_of(offset_ + from, before_returns(from, next[-1]) - from, false, false);
    } else if (next = takes_quotes_ ? cut_with_quotes(*this, cells) : nullptr; next == nullptr) {
      return {};
    }
    const std::string_view line(text_ + start_, before_returns(start_, next[-1]) - start_);
    if (std::all_of(line.begin(), line.end(), [this](char c) { return is_filler(c); })) return {};
    start_ = next[-1] + 1U;
    stop_ = next;
    return line;
  }

 private:
  bool is_filler(char c) const {
    return static_cast<unsigned char>(c) <= ' ' || c == delimiter_ || c == quote_;
  }

  std::size_t before_returns(std::size_t from, std::size_t end) const {
    while (end > from && text_[end - 1] == '\r') --end;
    return end;
  }

  /// Returns the stop after the line, or null. It takes a copy, so that the cutter can stay in registers.
  [[gnu::noinline]] static const std::uint16_t* cut_with_quotes(line_cutter line, cell_span* cells) {
    const char* const text = line.text_;
    const std::uint16_t* stop = line.stop_;
    std::size_t from = line.start_;
    for (std::size_t column = 0; column < line.width_; ++column, from = *stop++ + 1U) {
      if (stop == line.end_) return nullptr;
      const bool quoted = text[from] == line.quote_;
      bool has_escapes = false;
      while (quoted) {
        if (line.end_ - ++stop < 2 || text[*stop] == line.newline_) return nullptr;
        if (text[*stop] != line.quote_) continue;
        if (text[*stop++ + 1] != line.quote_) break;
        has_escapes = true;
      }
      const bool is_last = column + 1 == line.width_;
      if (text[*stop] != (is_last ? line.newline_ : line.delimiter_)) return nullptr;
      const std::size_t end = is_last ? line.before_returns(from, *stop) : *stop;
      if (quoted && end != stop[-1] + 1U) return nullptr;
      const std::size_t margin = quoted ? 1 : 0;
      cells[column] = span_of(line.offset_ + from + margin, end - from - 2 * margin, quoted, has_escapes);
    }
    return stop;
  }

  const char* text_;
  const std::uint16_t* stop_;
  const std::uint16_t* end_;
  std::size_t start_ = 0;
  std::size_t offset_;
  std::size_t width_;
  char newline_;
  char delimiter_;
  char quote_;
  bool takes_quotes_;
};

csv_columns::csv_columns(input_layout& layout, const input_hints& hints, column_block& block)
    : layout_(layout),
      hints_(hints),
      block_(block),
      index_(layout.newline, layout.dialect.delimiter, layout.dialect.quoting.quote) {}

cell_span csv_columns::span_of(std::size_t start, std::size_t size, bool quoted, bool has_escapes) {
  const std::uint32_t flag = has_escapes || (quoted && size == 0) ? cell_span::is_special : 0;
  return {static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(size) + flag};
}

std::size_t csv_columns::offset_of(const char* text) const {
  return block_.waiting().empty() ? 0 : static_cast<std::size_t>(text - block_.waiting().front().text.data());
}

cell_span* csv_columns::next_cells(std::size_t records) {
  const std::size_t width = layout_.columns.size();
  const std::size_t used = block_.waiting().size() * width;
  if (cells_.size() < used + records * width) cells_.resize(used + records * width);
  return cells_.data() + used;
}

void csv_columns::parse_if_due() {
  const std::size_t cells = block_.waiting().size() * layout_.columns.size();
  // The first fraction of any column settles the mark.
  if (cells >= column_block::usual_cells || (layout_.numbers.undecided && !block_.waiting().empty())) parse();
}

void csv_columns::add(std::uint64_t place, std::string_view text, std::span<const csv_cell> cells) {
  const std::size_t width = layout_.columns.size();
  if (cells.size() < width || !std::ranges::all_of(cells.subspan(width), &csv_cell::blank)) {
    throw record_error(fmt::format(
        "the row has {} cell{}, but the header has {}{}", cells.size(), cells.size() == 1 ? "" : "s", width,
        width == 1
            ? "; if line " + std::to_string(layout_.preamble_lines) + " is not the header, give `header_line`"
            : ""));
  }
  cell_span* next = next_cells(1);
  block_.add(place, text);
  for (const csv_cell& cell : cells.first(width))
    *next++ = span_of(offset_of(cell.text.data()), cell.text.size(), cell.quoted, cell.has_escapes);
  parse_if_due();
}

[[gnu::flatten]] std::size_t csv_columns::add_plain(plain_text text, line_quota quota,
                                                    std::uint64_t& last_place) {
  const std::size_t width = layout_.columns.size();
  if (layout_.dialect.padded || width == 0) return 0;
  std::span<const std::uint16_t> stops = index_.find(text.bytes);
  if (!index_.is_ascii()) {
    const std::size_t valid = text.is_utf8 ? valid_utf8_size(index_.window()) : ascii_size(index_.window());
    stops = {stops.begin(), std::lower_bound(stops.begin(), stops.end(), valid)};
  }
  const std::size_t lines = std::min(layout_.numbers.undecided ? 1 : quota.lines, stops.size() / width);
  line_cutter cutter(text.bytes.data(), stops, offset_of(text.bytes.data()), layout_);
  cell_span* cells = next_cells(lines);
  std::uint64_t place = last_place;
  for (const std::uint64_t last = place + lines; place < last && cutter.taken() < quota.bytes;
       cells += width) {
    const std::string_view line = cutter.cut(cells);
    if (line.empty()) break;
    block_.add(++place, line);
  }
  last_place = place;
  index_.took(cutter.taken());
  parse_if_due();
  return cutter.taken();
}

void csv_columns::choose_columns() {
  // Any column may be the one that settles the decimal mark.
  const bool takes_all = hints_.only_fields.empty() || layout_.numbers.undecided;
  shape names;
  for (std::size_t column = 0; column < layout_.columns.size(); ++column) {
    if (!takes_all && !is_wanted(layout_.columns[column], hints_.only_fields)) continue;
    columns_.push_back(column);
    names.push_back(layout_.columns[column]);
  }
  block_.begin(std::move(names));
}

[[gnu::noinline]] void csv_columns::parse() {
  if (!block_.fields()) choose_columns();
  // One copy of the block costs less than one for each cell.
  const std::string_view text(block_.waiting().front().text.begin(), block_.waiting().back().text.end());
  const std::span<char> copy = block_.memory().new_text(text.size() + short_number_padding);
  std::fill(std::copy(text.begin(), text.end(), copy.begin()), copy.end(), '\0');
  kept_ = copy.data();

  for (std::size_t field = 0; field < columns_.size(); ++field)
    parse_column(columns_[field], block_.values(field));
  block_.accept();
}

void csv_columns::parse_column(std::size_t column, detail::column_builder& values) {
  const column_type type = layout_.types[column];
  if (type == column_type::timestamp) return parse_timestamps(column, values);
  if (type == column_type::integer || type == column_type::seen_integer)
    return parse_numbers<std::int64_t>(column, values);
  if ((type == column_type::real || type == column_type::seen_real) && !layout_.numbers.undecided)
    return parse_numbers<double>(column, values);

  const std::uint32_t most_usual = type == column_type::text ? cell_span::is_special - 1 : 0;
  const char* const text = kept_;
  const cell_span* const cells = cells_.data() + column;
  const std::size_t width = layout_.columns.size();
  for (std::size_t row = 0, rows = block_.waiting().size(); row < rows; ++row) {
    const cell_span cell = cells[row * width];
    // The size of an empty cell wraps round.
    if (cell.size - 1 < most_usual) {
      values.append(value::text({text + cell.start, cell.size}));
    } else {
      values.append(read_unusual(row, column));
    }
  }
}

template <class Number>
void csv_columns::parse_numbers(std::size_t column, detail::column_builder& values) {
  const std::size_t width = layout_.columns.size();
  std::array<Number, column_block::usual_cells> run;
  for (std::size_t row = 0, rows = block_.waiting().size(); row < rows;) {
    const std::size_t most = std::min(run.size(), rows - row);
    const std::size_t count = read_short_numbers({kept_, &cells_[row * width + column], width},
                                                 layout_.numbers.decimal_mark, std::span(run.data(), most));
    if (count > 0) values.append(std::span<const Number>(run.data(), count));
    row += count;
    if (count < most) values.append(read_unusual(row++, column));
  }
}

void csv_columns::parse_timestamps(std::size_t column, detail::column_builder& values) {
  std::vector<value> times(block_.waiting().size());
  for (std::size_t row = 0; row < times.size(); ++row) {
    const cell_span cell = cells_[row * layout_.columns.size() + column];
    if (cell.size < cell_span::is_special) times[row] = value::text({kept_ + cell.start, cell.size});
  }
  hints_.times.parser.make_plain_timestamps(times, block_.memory());
  for (std::size_t row = 0; row < times.size(); ++row)
    values.append(times[row].is_timestamp() ? times[row] : read_unusual(row, column));
}

value csv_columns::read_unusual(std::size_t row, std::size_t column) {
  const cell_span cell = cells_[row * layout_.columns.size() + column];
  // The cells after a bad one must not settle a type.
  if (cell.size == 0 || block_.has_failed(row)) return {};
  const bool is_special = cell.size >= cell_span::is_special;
  const std::string_view text(kept_ + cell.start, cell.size % cell_span::is_special);
  try {
    const value read = read_cell({text, is_special, is_special && !text.empty()}, column);
    return hints_.rounds_numbers ? without_decimals(read, block_.memory()) : read;
  } catch (const record_error& error) {
    block_.fail(row, error.what());
    return {};
  }
}

value csv_columns::read_cell(const csv_cell& cell, std::size_t column) {
  column_type& type = layout_.types[column];
  const std::string& name = layout_.columns[column];
  arena& memory = block_.memory();
  if (layout_.numbers.undecided && type != column_type::text && type != column_type::timestamp)
    settle_decimal_mark(trimmed(cell.text), layout_.numbers, name);
  if (type == column_type::unseen && !cell.blank())
    type = type_of_first_value(trimmed(cell.text), layout_.numbers);
  if (type == column_type::timestamp)
    return convert_value(value::text(cell.text), type, hints_.times, name, memory);
  if (type != column_type::text && type != column_type::unseen)
    return read_typed_cell(cell.text, type, layout_.numbers, name, memory);
  return value::text(cell.has_escapes ? memory.copy(cell.unescaped(layout_.dialect.quoting)) : cell.text);
}

}  // namespace meander
