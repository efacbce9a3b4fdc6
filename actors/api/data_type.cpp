#include <meander/data_type.hpp>

#include <array>

#include <meander/value.hpp>

namespace meander {

std::string_view name_of(data_type type) {
  constexpr std::array names{"variant", "bool", "int",       "float", "decimal",
                             "number",  "text", "timestamp", "array", "object"};
  static_assert(names.size() == static_cast<std::size_t>(data_type::object) + 1);
  return names.at(static_cast<std::size_t>(type));
}

data_type data_type_of(value content) {
  using enum data_type;
  constexpr std::array of_kind{variant, boolean, integer, real, text, array, object};
  if (content.is_decimal()) return decimal;
  return content.is_timestamp() ? data_type::timestamp : of_kind.at(static_cast<std::size_t>(content.type()));
}

data_type data_type_of(std::string_view field, const field_types& types) {
  const auto found = types.find(field);
  return found == types.end() ? data_type::variant : found->second;
}

bool is_numeric(data_type type) {
  return type >= data_type::integer && type <= data_type::number;
}

data_type common_type(data_type first, data_type second) {
  if (first == second) return first;
  return is_numeric(first) && is_numeric(second) ? data_type::number : data_type::variant;
}

}  // namespace meander
