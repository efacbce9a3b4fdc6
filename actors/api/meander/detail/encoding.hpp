#pragma once

// Typed records as bytes: field by field in the order of MEANDER_FIELDS, so padding never shows. A number is
// as in memory; text and vectors follow a 4-byte count, and an optional follows a flag.

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>

#include <meander/detail/bytes.hpp>
#include <meander/fields.hpp>

namespace meander::detail {

using encoded_count = std::uint32_t;

/// A vector whose memory is its encoding.
template <class T>
concept number_vector =
    is_vector<T> && std::is_arithmetic_v<typename T::value_type> && !std::is_same_v<T, std::vector<bool>>;
template <class T>
concept flat_sequence = std::is_same_v<T, std::string> || number_vector<T>;

template <class T>
std::size_t encoded_size(const T& content) {
  std::size_t size = 0;
  if constexpr (std::is_arithmetic_v<T>) {
    size = sizeof content;
  } else if constexpr (flat_sequence<T>) {
    size = sizeof(encoded_count) + content.size() * sizeof(typename T::value_type);
  } else if constexpr (is_vector<T>) {
    size = sizeof(encoded_count);
    for (const typename T::value_type& element : content) size += encoded_size(element);
  } else if constexpr (is_optional<T>) {
    size = 1 + (content ? encoded_size(*content) : 0);
  } else {
    for_each_field(content, [&](std::string_view, const auto& member) { size += encoded_size(member); });
  }
  return size;
}

/// Writes encoded_size() bytes, and returns their end.
template <class T>
char* encode_to(char* out, const T& content) {
  if constexpr (std::is_arithmetic_v<T>) {
    std::memcpy(out, &content, sizeof content);
    out += sizeof content;
  } else if constexpr (flat_sequence<T> || is_vector<T>) {
    if (content.size() > UINT32_MAX) throw std::length_error("a field has more than 2^32 elements");
    out = encode_to(out, static_cast<encoded_count>(content.size()));
    if constexpr (flat_sequence<T>) {
      const std::size_t size = content.size() * sizeof(typename T::value_type);
      // NOLINTNEXTLINE(bugprone-not-null-terminated-result): its length goes before it.
      if (size != 0) std::memcpy(out, content.data(), size);
      out += size;
    } else {
      for (const typename T::value_type& element : content) out = encode_to(out, element);
    }
  } else if constexpr (is_optional<T>) {
    out = encode_to(out, content.has_value());
    if (content) out = encode_to(out, *content);
  } else {
    for_each_field(content, [&](std::string_view, const auto& member) { out = encode_to(out, member); });
  }
  return out;
}

template <class T>
void append_encoded(std::string& out, const T& content) {
  const std::size_t start = out.size();
  out.resize(start + encoded_size(content));
  encode_to(out.data() + start, content);
}

template <class T>
void decode_from(byte_reader& in, T& content) {
  if constexpr (std::is_same_v<T, bool>) {
    content = in.flag();
  } else if constexpr (std::is_arithmetic_v<T>) {
    content = in.number<T>();
  } else if constexpr (flat_sequence<T>) {
    const std::size_t count = in.number<encoded_count>();
    const std::string_view bytes = in.take(count * sizeof(typename T::value_type));
    content.resize(count);
    if (count != 0) std::memcpy(content.data(), bytes.data(), bytes.size());
  } else if constexpr (is_vector<T>) {
    const std::size_t count = in.number<encoded_count>();
    if (count > in.left()) throw std::runtime_error("a count is larger than the bytes that follow it");
    content.clear();
    content.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      typename T::value_type element{};
      decode_from(in, element);
      content.push_back(std::move(element));
    }
  } else if constexpr (is_optional<T>) {
    content = in.flag() ? T(std::in_place) : T();
    if (content) decode_from(in, *content);
  } else {
    for_each_field(content, [&](std::string_view, auto& member) { decode_from(in, member); });
  }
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
