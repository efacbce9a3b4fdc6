#include "actors/connectors/formats/csv_columns.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/error.hpp>

#include "actors/connectors/formats/row_builder.hpp"
#include "actors/connectors/formats/short_number.hpp"

namespace meander {
namespace {

column_type type_of_first_value(std::string_view text, number_style style) {
  const number_reading read = read_number(text, style);
  if (read.what != number_reading::kind::plain) return column_type::text;
  return read.number.type() == value::kind::integer ? column_type::seen_integer : column_type::seen_real;
}

}  // namespace

void csv_columns::add(std::uint64_t place, std::string_view text, std::span<const csv_cell> cells) {
  const std::size_t width = layout_.columns.size();
  if (cells.size() < width || !std::ranges::all_of(cells.subspan(width), &csv_cell::blank)) {
    throw record_error(fmt::format(
        "the row has {} cell{}, but the header has {}{}", cells.size(), cells.size() == 1 ? "" : "s", width,
        width == 1
            ? "; if line " + std::to_string(layout_.preamble_lines) + " is not the header, give `header_line`"
            : ""));
  }
  std::ranges::copy(cells.first(width), next_cells().begin());
  add_next(place, text);
}

void csv_columns::choose_columns() {
  // Any column may be the one that settles the decimal mark.
  const bool takes_all = hints_.only_fields.empty() || layout_.numbers.undecided;
  shape names;
  for (std::size_t column = 0; column < layout_.columns.size(); ++column) {
    if (!takes_all && !is_wanted(layout_.columns[column], hints_.only_fields)) continue;
    columns_.push_back(column);
    values_.emplace_back(expected_rows_);
    names.push_back(layout_.columns[column]);
  }
  fields_ = std::make_shared<const shape>(std::move(names));
  memory_ = std::make_shared<arena>();
  if (time_ != nullptr) times_.emplace(*time_, fields_);
}

void csv_columns::parse() {
  if (records_.empty()) return;
  if (!fields_) choose_columns();
  // One copy of the block costs less than one for each cell.
  const std::string_view text(records_.front().text.begin(), records_.back().text.end());
  const std::span<char> copy = memory_->new_text(text.size() + short_number_padding);
  std::fill(std::copy(text.begin(), text.end(), copy.begin()), copy.end(), '\0');
  kept_ = copy.data();

  for (std::size_t field = 0; field < columns_.size(); ++field) parse_column(columns_[field], values_[field]);
  accept_records();
  records_.clear();
  errors_.clear();
}

void csv_columns::parse_column(std::size_t column, detail::column_builder& values) {
  const auto read_unusual = [&](std::size_t row, const csv_cell& cell, std::string_view kept) {
    // The cells after a bad one must not settle a type.
    if (!errors_.empty() && errors_[row]) return value();
    try {
      const value read = read_cell(cell, kept, column);
      return hints_.rounds_numbers ? without_decimals(read, *memory_) : read;
    } catch (const record_error& error) {
      errors_.resize(records_.size());
      errors_[row] = error.what();
      return value();
    }
  };
  // `read_usual` gives what read_cell() would, or null.
  const auto read_all = [&](auto read_usual) {
    const char* const original = records_.front().text.data();
    const char* const copy = kept_;
    const std::size_t width = layout_.columns.size();
    for (std::size_t row = 0, rows = records_.size(); row < rows; ++row) {
      const csv_cell& cell = cells_[row * width + column];
      const std::string_view kept(copy + (cell.text.data() - original), cell.text.size());
      const value usual = cell.has_escapes ? value() : read_usual(kept);
      values.append(usual.is_null() ? read_unusual(row, cell, kept) : usual);
    }
  };

  const column_type type = layout_.types[column];
  const char mark = layout_.numbers.decimal_mark;
  if (type == column_type::text) {
    read_all([](std::string_view text) { return text.empty() ? value() : value::text(text); });
  } else if (type == column_type::integer || type == column_type::seen_integer) {
    read_all([mark](std::string_view text) { return read_short_number<false>(text, mark); });
  } else if ((type == column_type::real || type == column_type::seen_real) && !layout_.numbers.undecided) {
    read_all([mark](std::string_view text) { return read_short_number<true>(text, mark); });
  } else {
    read_all([](std::string_view /*text*/) { return value(); });
  }
}

value csv_columns::read_cell(const csv_cell& cell, std::string_view kept, std::size_t column) {
  if (cell.text.empty() && !cell.quoted) return {};
  column_type& type = layout_.types[column];
  if (layout_.numbers.undecided && type != column_type::text && type != column_type::timestamp)
    settle_decimal_mark(trimmed(kept), layout_.numbers, layout_.columns[column]);
  if (type == column_type::unseen && !cell.blank())
    type = type_of_first_value(trimmed(kept), layout_.numbers);
  if (type == column_type::timestamp)
    return convert_value(value::text(kept), type, hints_.times, layout_.columns[column], *memory_);
  if (type != column_type::text && type != column_type::unseen)
    return read_typed_cell(kept, type, layout_.numbers, layout_.columns[column], *memory_);
  return value::text(cell.has_escapes ? memory_->copy(cell.unescaped(layout_.dialect.quoting)) : kept);
}

void csv_columns::accept_records() {
  for (std::size_t index = 0; index < records_.size(); ++index) {
    const waiting_record& record = records_[index];
    const std::uint32_t row = parsed_rows_++;
    const auto reject = [&](std::string reason) {
      out_.rejected.push_back(
          {record.place, std::move(reason), escaped_utf8(record.text, std::string_view::npos)});
      rejected_rows_.push_back(row);
    };
    if (const auto* error = errors_.empty() ? nullptr : &errors_[index]; error != nullptr && *error) {
      reject(**error);
      continue;
    }
    try {
      if (times_)
        out_.times.push_back(times_->read([&](std::size_t field) { return values_[field].so_far()[row]; }));
      out_.places.push_back(record.place);
    } catch (const record_error& error) {
      reject(error.what());
    }
  }
}

records_ptr csv_columns::finish() {
  parse();
  if (rejected_rows_.size() == parsed_rows_) return nullptr;
  auto all = std::make_shared<detail::column_batch>(fields_, detail::finish_all(values_), parsed_rows_,
                                                    detail::lenders{.arenas = {memory_}});
  if (rejected_rows_.empty()) return all;
  std::vector<std::uint32_t> accepted;
  auto rejected = rejected_rows_.begin();
  for (std::uint32_t row = 0; row < parsed_rows_; ++row) {
    if (rejected != rejected_rows_.end() && *rejected == row) {
      ++rejected;
    } else {
      accepted.push_back(row);
    }
  }
  return all->select(accepted);
}

}  // namespace meander
