#include "actors/connectors/declared_types.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/error.hpp>

#include "actors/engine/text/text_encoding.hpp"

namespace meander {

option_help declared_types::help() {
  return {
      "types",
      "field: text, int, float, decimal, bool or timestamp; a record with a value that does not fit is bad"};
}

declared_types declared_types::from(const options& component) {
  declared_types declared;
  for (const options& entry : component["types"].entries()) {
    using enum column_type;
    constexpr column_type named[] = {text, integer, real, decimal, boolean, timestamp};
    constexpr data_type planned[] = {data_type::text,    data_type::integer, data_type::real,
                                     data_type::decimal, data_type::boolean, data_type::timestamp};
    const auto chosen = entry.one_of({"text", "int", "float", "decimal", "bool", "timestamp"});
    const column_type type = named[chosen];
    declared.for_plan_[entry.name()] = planned[chosen];
    declared.types_[entry.name()] = type;
    if (type == decimal) declared.decimal_fields_.push_back(entry.name());
    if (type == timestamp)
      declared.times_ = {time_parser::from(component), static_cast<bool>(component["time_format"])};
  }
  return declared;
}

value declared_types::convert(std::string_view field, value content, arena& memory) const {
  const auto declared =
      std::ranges::find_if(types_, [field](const auto& each) { return each.first == field; });
  if (declared == types_.end() || content.is_null()) return content;
  const value converted = convert_value(content, declared->second, times_, field, memory);
  if (!converted.is_null()) return converted;
  throw record_error(
      fmt::format("'{}' in column '{}' is not of the type that `types` declares; a missing value is null",
                  content.type() == value::kind::text ? escaped_utf8(content.as_text(), 80) : "NaN", field));
}

value declared_types::convert(value record, arena& memory) const {
  if (types_.empty() || record.type() != value::kind::object) return record;
  const auto members = memory.new_members(record.as_object().size());
  std::ranges::transform(record.as_object(), members.begin(), [&](const member& each) {
    return member{each.name, convert(each.name, each.content, memory)};
  });
  return value::object(members);
}

}  // namespace meander
