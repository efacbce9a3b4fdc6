#pragma once

// Typed records as bytes, field by field in the order of MEANDER_FIELDS.

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include <meander/detail/bytes.hpp>
#include <meander/detail/codec.hpp>
#include <meander/fields.hpp>

namespace meander::detail {

struct record_form : plain_form {
  static void list_fields(auto& record, auto& archive) {
    for_each_field(record, [&](std::string_view, auto& member) { archive(member); });
  }
};

std::size_t encoded_size(const auto& content) {
  byte_counter counted;
  basic_encoder<record_form, byte_counter>{counted}(content);
  return counted.total;
}

void append_encoded(std::string& out, const auto& content) {
  const std::size_t start = out.size();
  out.resize(start + encoded_size(content));
  byte_cursor cursor{out.data() + start};
  basic_encoder<record_form, byte_cursor>{cursor}(content);
}

/// Throws std::runtime_error unless the bytes are just one T.
template <class T>
T decoded(std::string_view bytes) {
  T content{};
  basic_decoder<record_form> read(bytes);
  read(content);
  if (!read.ok() || !read.rest().empty()) throw std::runtime_error("the bytes are not records of this type");
  return content;
}

/// Spells out a type's encoding and its layout in memory, as in "{site@0:text,cfs@32:f64}".
template <class T>
std::string describe_layout() {
  if constexpr (std::is_same_v<T, bool>) {
    return "bool";
  } else if constexpr (std::is_arithmetic_v<T>) {
    const char* letter = std::is_floating_point_v<T> ? "f" : std::is_signed_v<T> ? "i" : "u";
    return letter + std::to_string(8 * sizeof(T));
  } else if constexpr (std::is_same_v<T, std::string>) {
    return "text";
  } else if constexpr (is_vector<T> || is_optional<T>) {
    return describe_layout<typename T::value_type>() + (is_vector<T> ? "[]" : "?");
  } else {
    std::string layout = "{";
    const T sample{};
    for_each_field(sample, [&]<class Member>(std::string_view name, const Member& member) {
      const auto offset = reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(&sample);
      layout.append(name).append("@").append(std::to_string(offset)).append(":");
      layout.append(describe_layout<Member>()).append(",");
    });
    layout.back() = '}';
    return layout;
  }
}

}  // namespace meander::detail
