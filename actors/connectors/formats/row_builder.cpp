#include "actors/connectors/formats/row_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include <meander/decimal.hpp>
#include <meander/error.hpp>
#include <meander/finite.hpp>
#include <meander/json.hpp>

namespace meander {
namespace {

column_type type_of_first_value(std::string_view text, number_style style) {
  const number_reading read = read_number(text, style);
  if (read.what != number_reading::kind::plain) return column_type::text;
  return read.number.type() == value::kind::integer ? column_type::seen_integer : column_type::seen_real;
}

/// Python writes NaN and Infinity, which JSON lacks. The first marks a missing number, as it does in CSV.
std::string with_nan_as_null(std::string_view text) {
  std::string json;
  for (bool in_string = false; !text.empty();) {
    if (!in_string && text.starts_with("Infinity"))
      throw record_error("malformed JSON: Infinity is not a JSON number");
    const bool is_nan = !in_string && text.starts_with("NaN");
    const std::string_view piece = text.substr(0, is_nan ? 3 : in_string && text.front() == '\\' ? 2 : 1);
    in_string = in_string != (piece == "\"");
    json += is_nan ? "null" : piece;
    text.remove_prefix(piece.size());
  }
  return json;
}

/// Version 0.1.0 read an integer from 2^63 to 2^64 - 1 as text, and a long fraction as a float.
value without_decimals(value content, arena& memory) {
  if (content.type() == value::kind::array) {
    const auto elements = memory.new_values(content.as_array().size());
    std::ranges::transform(content.as_array(), elements.begin(),
                           [&](value each) { return without_decimals(each, memory); });
    return value::array(elements);
  }
  if (content.type() == value::kind::object) {
    const auto members = memory.new_members(content.as_object().size());
    std::ranges::transform(content.as_object(), members.begin(), [&](const member& each) {
      return member{each.name, without_decimals(each.content, memory)};
    });
    return value::object(members);
  }
  if (!content.is_decimal()) return content;
  std::string digits;
  append_decimal(digits, content);
  if (digits.find_first_of(".e") != std::string::npos) return value::real(content.as_real());
  const bool is_unsigned = !content.is_view() && content.coefficient() >> 63 == 1;
  return is_unsigned ? value::text(memory.copy(digits)) : content;
}

value parse_saved_json(std::string_view text, arena& memory, std::span<const std::string> decimal_fields) {
  try {
    return parse_json(text, memory, decimal_fields);
  } catch (const record_error&) {
    if (text.find("NaN") == std::string_view::npos && text.find("Infinity") == std::string_view::npos) throw;
    return parse_json(with_nan_as_null(text), memory, decimal_fields);
  }
}

}  // namespace

/// `kept` is the cell's text in the table's memory.
[[gnu::always_inline]] inline value row_builder::read_cell(const csv_cell& cell, std::string_view kept,
                                                           std::size_t column) {
  if (cell.text.empty() && !cell.quoted) return {};
  column_type& type = layout_.types[column];
  if (layout_.numbers.undecided && type != column_type::text && type != column_type::timestamp)
    settle_decimal_mark(trimmed(cell.text), layout_.numbers, layout_.columns[column]);
  if (type == column_type::unseen && !cell.blank())
    type = type_of_first_value(trimmed(cell.text), layout_.numbers);
  if (type != column_type::text && type != column_type::unseen) {
    if (type == column_type::timestamp)
      return convert_value(value::text(cell.text), type, hints_.times, layout_.columns[column], memory_);
    return read_typed_cell(cell.text, type, layout_.numbers, layout_.columns[column], memory_);
  }
  return value::text(cell.has_escapes ? memory_.copy(cell.unescaped(layout_.dialect.quoting)) : kept);
}

void row_builder::add_csv(std::string_view text, std::span<const csv_cell> cells) {
  const std::size_t width = layout_.columns.size();
  if (cells.size() < width || !std::ranges::all_of(cells.subspan(width), &csv_cell::blank)) {
    throw record_error(fmt::format(
        "the row has {} cell{}, but the header has {}{}", cells.size(), cells.size() == 1 ? "" : "s", width,
        width == 1
            ? "; if line " + std::to_string(layout_.preamble_lines) + " is not the header, give `header_line`"
            : ""));
  }
  if (rows_->shapes().empty()) choose_columns();
  const std::span<value> row = rows_->add_row(0);
  // One copy of the record costs less than one for each cell.
  const char* const kept = memory_.copy(text).data();
  auto next = row.begin();
  for (const std::size_t column : csv_columns_) {
    const csv_cell& cell = cells[column];
    *next++ = read_cell(cell, {kept + (cell.text.data() - text.data()), cell.text.size()}, column);
  }
  if (!hints_.rounds_numbers) return;
  for (value& cell : row) cell = without_decimals(cell, memory_);
}

void row_builder::choose_columns() {
  // Any column may be the one that settles the decimal mark.
  const bool takes_all = hints_.only_fields.empty() || layout_.numbers.undecided;
  shape names;
  for (std::size_t column = 0; column < layout_.columns.size(); ++column) {
    if (!takes_all && !is_wanted(layout_.columns[column], hints_.only_fields)) continue;
    csv_columns_.push_back(column);
    names.push_back(layout_.columns[column]);
  }
  rows_->add_shape(std::make_shared<const shape>(std::move(names)));
}

void row_builder::add_json(std::string_view text) {
  const value record = parse_saved_json(text, memory_, hints_.decimal_fields);
  add_parsed(hints_.rounds_numbers ? without_decimals(record, memory_) : record);
}

void row_builder::add_parsed(value record) {
  if (record.type() != value::kind::object) {
    throw record_error(fmt::format("expected a JSON object, found {}", describe(record.type())));
  }
  add_object(record.as_object());
}

void row_builder::add_line(std::string_view text) {
  const member line{"line", value::text(memory_.copy(text))};
  add_object({&line, 1});
}

void row_builder::add_object(std::span<const member> members) {
  const object_plan& plan = plan_for(members);
  const std::span<value> row = rows_->add_row(plan.shape_index);
  for (std::size_t key = 0; key < members.size(); ++key) row[plan.columns[key]] = members[key].content;
  for (const auto& [column, type] : plan.declared) {
    row[column] =
        convert_value(row[column], type, hints_.times, (*rows_->shapes()[plan.shape_index])[column], memory_);
  }
}

const row_builder::object_plan& row_builder::plan_for(std::span<const member> members) {
  for (const object_plan& plan : recent_plans_) {
    if (std::ranges::equal(plan.keys, members, std::equal_to<std::string_view>{}, {}, &member::name))
      return plan;
  }
  if (members.size() > max_fields) throw record_error("the object has more than 16384 fields");

  object_plan plan;
  shape fields;
  std::map<std::string_view, std::size_t> columns;
  for (const member& each : members) {
    const auto [entry, is_new] = columns.try_emplace(each.name, fields.size());
    if (is_new) fields.emplace_back(each.name);
    plan.keys.emplace_back(each.name);
    plan.columns.push_back(entry->second);
  }
  for (const auto& [name, type] : hints_.types) {
    if (const auto found = columns.find(name); found != columns.end())
      plan.declared.emplace_back(found->second, type);
  }
  plan.shape_index = rows_->add_shape(std::make_shared<const shape>(std::move(fields)));

  constexpr std::size_t most_plans = 32;
  if (recent_plans_.size() == most_plans) recent_plans_.clear();
  return recent_plans_.emplace_back(std::move(plan));
}

}  // namespace meander
