#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace meander {

class value;

/// What a field is known to hold before any record flows. It may always be NULL. An `integer` or a `real`
/// may be a decimal where it would otherwise lose digits.
enum class data_type : std::uint8_t {
  variant,  ///< Not known.
  boolean,
  integer,
  real,
  decimal,
  number,  ///< Any of those three.
  text,
  timestamp,
  array,
  object,
};

/// By the field's name. A field that is not listed is a variant.
using field_types = std::map<std::string, data_type, std::less<>>;

/// As in a job file: "int", "float" and so on.
std::string_view name_of(data_type type);
/// NULL is a variant.
data_type data_type_of(value content);
data_type data_type_of(std::string_view field, const field_types& types);
bool is_numeric(data_type type);
/// The narrowest that holds both.
data_type common_type(data_type first, data_type second);

}  // namespace meander
