#include "actors/connectors/formats/row_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include <meander/decimal.hpp>
#include <meander/error.hpp>
#include <meander/json.hpp>

namespace meander {
namespace {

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

value parse_saved_json(std::string_view text, arena& memory, std::span<const std::string> decimal_fields) {
  try {
    return parse_json(text, memory, decimal_fields);
  } catch (const record_error&) {
    if (text.find("NaN") == std::string_view::npos && text.find("Infinity") == std::string_view::npos) throw;
    return parse_json(with_nan_as_null(text), memory, decimal_fields);
  }
}

std::span<const member> members_of_record(value record) {
  if (record.type() != value::kind::object)
    throw record_error(fmt::format("expected a JSON object, found {}", describe(record.type())));
  return record.as_object();
}

}  // namespace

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

std::span<const member> parse_record(std::string_view text, const input_hints& hints, arena& memory) {
  const value record = parse_saved_json(text, memory, hints.decimal_fields);
  return members_of_record(hints.rounds_numbers ? without_decimals(record, memory) : record);
}

void row_builder::add_parsed(value record) {
  add_object(members_of_record(record));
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
