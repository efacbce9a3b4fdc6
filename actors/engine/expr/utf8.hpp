#pragma once

// Counting in characters. These stay within bounds on any bytes.

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace meander::utf8 {

constexpr bool starts_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0) != 0x80;
}

inline std::size_t length(std::string_view text) {
  return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), starts_character));
}

/// The first `count` characters, or all if there are fewer.
inline std::string_view prefix(std::string_view text, std::size_t count) {
  std::size_t end = 0;
  for (; count > 0 && end < text.size(); --count) {
    ++end;
    while (end < text.size() && !starts_character(text[end])) ++end;
  }
  return text.substr(0, end);
}

inline std::string_view skip(std::string_view text, std::size_t count) {
  return text.substr(prefix(text, count).size());
}

}  // namespace meander::utf8
