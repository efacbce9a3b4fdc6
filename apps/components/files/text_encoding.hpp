#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace meander {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

struct utf8_sequence {
  char32_t code = 0;
  std::size_t size = 0;
};

/// The multi-byte character that `bytes`, which is not empty, starts with. Its size is 0 if it is not one.
utf8_sequence first_sequence(std::string_view bytes);

/// The size of the longest prefix that is valid UTF-8.
std::size_t valid_utf8_size(std::string_view bytes);
inline bool is_utf8(std::string_view bytes) {
  return valid_utf8_size(bytes) == bytes.size();
}

/// Whether most of what is not ASCII is UTF-8, and there is some.
bool is_mostly_utf8(std::string_view bytes);

/// Nothing unless the bytes look like Western European text.
std::optional<std::string> from_windows_1252(std::string_view bytes);

/// Valid UTF-8 for a message or a dead letter: other bytes are spelled as "\xE9", and "..." stands for
/// what lies beyond `most_bytes`.
std::string escaped_utf8(std::string_view bytes, std::size_t most_bytes = std::string_view::npos);

enum class utf16_order : std::uint8_t { little_endian, big_endian };

/// Judges by the first two bytes: a byte-order mark, or an ASCII character.
std::optional<utf16_order> detect_utf16(std::string_view start);

/// Appends whole characters as UTF-8, and returns how many bytes they took. Half a surrogate pair becomes a
/// byte that is not UTF-8, so that its record is rejected.
std::size_t append_from_utf16(std::string& out, std::string_view bytes, utf16_order order);

}  // namespace meander
