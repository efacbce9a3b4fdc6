// Undoes what editors and shells do to a text file when they save it.

#include <array>
#include <optional>

#include "apps/components/files/text_encoding.hpp"
#include "apps/meander/job_file_parts.hpp"

namespace meander::job_file_parts {
namespace {

enum class encoding : std::uint8_t { utf8, utf16_little, utf16_big };

constexpr char32_t byte_order_mark = 0xFEFF;

bool is_surrogate(char32_t code) {
  return code >= 0xD800 && code <= 0xDFFF;
}

/// Without a byte order mark, UTF-16 shows in the zero byte of its first character, which is ASCII.
encoding encoding_of(std::string_view bytes) {
  if (bytes.size() < 2) return encoding::utf8;
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return encoding::utf16_little;
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') return encoding::utf16_big;
  return encoding::utf8;
}

char32_t take_byte(std::string_view& bytes) {
  const auto byte = static_cast<unsigned char>(bytes.front());
  bytes.remove_prefix(1);
  return byte;
}

std::optional<char32_t> take_utf8(std::string_view& bytes) {
  static constexpr std::array<char32_t, 4> least_code{0, 0x80, 0x800, 0x10000};
  char32_t code = take_byte(bytes);
  if (code < 0x80) return code;
  const std::size_t more = code >= 0xF0 ? 3 : code >= 0xE0 ? 2 : 1;
  if (code < 0xC0 || code > 0xF4 || bytes.size() < more) return std::nullopt;
  code &= 0x3FU >> more;
  for (std::size_t i = 0; i < more; ++i) {
    const char32_t next = take_byte(bytes);
    if ((next & 0xC0) != 0x80) return std::nullopt;
    code = code << 6 | (next & 0x3F);
  }
  if (code < least_code[more] || code > 0x10FFFF || is_surrogate(code)) return std::nullopt;
  return code;
}

std::optional<char32_t> take_utf16(std::string_view& bytes, encoding order) {
  const auto take_unit = [&]() -> std::optional<char32_t> {
    if (bytes.size() < 2) return std::nullopt;
    const char32_t first = take_byte(bytes);
    const char32_t second = take_byte(bytes);
    return order == encoding::utf16_big ? first << 8 | second : second << 8 | first;
  };
  const auto high = take_unit();
  if (!high || !is_surrogate(*high)) return high;
  const auto low = take_unit();
  if (*high >= 0xDC00 || !low || !is_surrogate(*low) || *low < 0xDC00) return std::nullopt;
  return 0x10000 + ((*high - 0xD800) << 10) + (*low - 0xDC00);
}

void append_utf8(char32_t code, std::string& text) {
  static constexpr std::array<char32_t, 4> lead{0, 0xC0, 0xE0, 0xF0};
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(lead[more] | code >> (6 * more));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

}  // namespace

std::string decode_text(std::string_view bytes, const text_origin& origin) {
  const encoding stored_as = encoding_of(bytes);
  if (stored_as == encoding::utf8 && !is_utf8(bytes) && !is_mostly_utf8(bytes)) {
    if (const auto converted = from_windows_1252(bytes)) return decode_text(*converted, origin);
  }
  std::string text;
  std::size_t line = 1;
  for (char32_t previous = 0; !bytes.empty();) {
    const auto code = stored_as == encoding::utf8 ? take_utf8(bytes) : take_utf16(bytes, stored_as);
    if (!code) origin.fail(line, "the text is not UTF-8, UTF-16 or Windows-1252; save it as UTF-8");
    if (*code == '\r' || *code == '\n') {
      if (*code == '\r' || previous != '\r') {
        text += '\n';
        ++line;
      }
    } else if (*code < ' ' && *code != '\t') {
      origin.fail(line, "found the control character " + std::to_string(*code) + "; is this a text file?");
    } else if (*code != byte_order_mark || !text.empty()) {
      append_utf8(*code, text);
    }
    previous = *code;
  }
  return text;
}

}  // namespace meander::job_file_parts
