#pragma once

// Typed fields to and from the cells of a table.

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include <meander/fields.hpp>
#include <meander/value.hpp>

namespace meander::detail {

/// Where a value stands in its record. Spelled out, as in "a.b[0]", only for a message.
struct field_path {
  const field_path* parent = nullptr;
  /// Empty for an element of an array.
  std::string_view name;
  std::size_t index = 0;
};

// These throw a `record_error` that names the field.
[[noreturn]] void fail_missing(const field_path& path);
[[noreturn]] void fail_kind(const field_path& path, value found, std::string_view expected);
std::int64_t signed_from(value cell, const field_path& path, std::int64_t least, std::int64_t most);
std::uint64_t unsigned_from(value cell, const field_path& path, std::uint64_t most);
double real_from(value cell, const field_path& path, double most);

/// Null if the object has no such member.
const value* find_member(value object, std::string_view name);
/// A number above the integers of a table becomes decimal text, so that no digit is lost.
value unsigned_cell(std::uint64_t number, arena& memory);
value text_cell(std::string_view text, arena& memory);
/// Replaces each byte that is not UTF-8 by U+FFFD.
std::string as_utf8(std::string_view text);

template <class T>
value to_cell(const T& content, arena& memory) {
  if constexpr (std::is_same_v<T, bool>) {
    return value::boolean(content);
  } else if constexpr (std::is_floating_point_v<T>) {
    return value::real(content);
  } else if constexpr (std::is_unsigned_v<T> && sizeof(T) == 8) {
    return unsigned_cell(content, memory);
  } else if constexpr (std::is_integral_v<T>) {
    return value::integer(content);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return text_cell(content, memory);
  } else if constexpr (is_optional<T>) {
    return content ? to_cell(*content, memory) : value();
  } else if constexpr (is_vector<T>) {
    const auto elements = memory.new_values(content.size());
    for (std::size_t i = 0; i < content.size(); ++i) elements[i] = to_cell(content[i], memory);
    return value::array(elements);
  } else {
    const auto members = memory.new_members(std::tuple_size_v<decltype(field_list<T>)>);
    auto next = members.begin();
    for_each_field(content, [&](std::string_view name, const auto& inner) {
      *next++ = {name, to_cell(inner, memory)};
    });
    return value::object(members);
  }
}

/// `cell` is null for a field that the record lacks, which only an optional accepts.
template <class T>
void from_cell(const value* cell, const field_path& path, T& content) {
  using kind = value::kind;
  if constexpr (is_optional<T>) {
    content = cell == nullptr || cell->is_null() ? T() : T(std::in_place);
    if (content) from_cell(cell, path, *content);
  } else if (cell == nullptr) {
    fail_missing(path);
  } else if constexpr (std::is_same_v<T, bool>) {
    if (cell->type() != kind::boolean) fail_kind(path, *cell, "true or false");
    content = cell->as_boolean();
  } else if constexpr (std::is_floating_point_v<T>) {
    content = static_cast<T>(real_from(*cell, path, std::numeric_limits<T>::max()));
  } else if constexpr (std::is_unsigned_v<T>) {
    content = static_cast<T>(unsigned_from(*cell, path, std::numeric_limits<T>::max()));
  } else if constexpr (std::is_integral_v<T>) {
    content = static_cast<T>(
        signed_from(*cell, path, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  } else if constexpr (std::is_same_v<T, std::string>) {
    if (cell->type() != kind::text) fail_kind(path, *cell, "text");
    content = cell->as_text();
  } else if constexpr (is_vector<T>) {
    if (cell->type() != kind::array) fail_kind(path, *cell, "an array");
    content.clear();
    content.reserve(cell->as_array().size());
    for (const value& inner : cell->as_array()) {
      typename T::value_type element{};
      from_cell(&inner, {&path, {}, content.size()}, element);
      content.push_back(std::move(element));
    }
  } else {
    if (cell->type() != kind::object) fail_kind(path, *cell, "an object");
    for_each_field(content, [&](std::string_view name, auto& inner) {
      from_cell(find_member(*cell, name), {&path, name}, inner);
    });
  }
}

}  // namespace meander::detail
