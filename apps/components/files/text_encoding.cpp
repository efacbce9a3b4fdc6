#include "text_encoding.hpp"

#include <fmt/core.h>

#include <cstring>

namespace meander {
namespace {

unsigned byte_at(std::string_view bytes, std::size_t at) {
  return static_cast<unsigned char>(bytes[at]);
}

std::size_t ascii_size(std::string_view bytes) {
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= bytes.size(); at += sizeof word) {
    std::memcpy(&word, bytes.data() + at, sizeof word);
    if ((word & 0x8080808080808080) != 0) break;
  }
  while (at < bytes.size() && byte_at(bytes, at) < 0x80) ++at;
  return at;
}

void append_utf8(std::string& out, char32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const int continuations = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>(0xFF80U >> continuations | code >> (6 * continuations));
  for (int left = continuations - 1; left >= 0; --left)
    out += static_cast<char>(0x80 | (code >> (6 * left) & 0x3F));
}

}  // namespace

utf8_sequence first_sequence(std::string_view bytes) {
  const unsigned lead = byte_at(bytes, 0);
  const std::size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || size > bytes.size()) return {};
  char32_t code = lead & (0x7FU >> size);
  for (std::size_t at = 1; at < size; ++at) {
    if ((byte_at(bytes, at) & 0xC0) != 0x80) return {};
    code = code << 6 | (byte_at(bytes, at) & 0x3F);
  }
  const bool overlong = (size == 3 && code < 0x800) || (size == 4 && code < 0x10000);
  const bool surrogate = code >= 0xD800 && code < 0xE000;
  return overlong || surrogate || code > 0x10FFFF ? utf8_sequence{} : utf8_sequence{code, size};
}

std::size_t valid_utf8_size(std::string_view bytes) {
  for (std::size_t at = 0;;) {
    at += ascii_size(bytes.substr(at));
    const std::size_t size = at < bytes.size() ? first_sequence(bytes.substr(at)).size : 0;
    if (size == 0) return at;
    at += size;
  }
}

bool is_mostly_utf8(std::string_view bytes) {
  std::ptrdiff_t lead = 0;
  for (bytes.remove_prefix(ascii_size(bytes)); !bytes.empty(); bytes.remove_prefix(ascii_size(bytes))) {
    const std::size_t size = first_sequence(bytes).size;
    lead += size > 0 ? 1 : -1;
    bytes.remove_prefix(size > 0 ? size : 1);
  }
  return lead > 0;
}

std::optional<std::string> from_windows_1252(std::string_view bytes) {
  // Where it differs from Latin-1. A question mark stands for a byte without meaning.
  constexpr std::u16string_view from_0x80 = u"€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ";
  // Cyrillic, Greek and East Asian code pages spell whole words without ASCII; Western languages do not.
  constexpr std::size_t longest_run = 3;
  std::string text;
  std::size_t run = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    char32_t code = byte_at(bytes, at);
    run = code >= 0x80 ? run + 1 : 0;
    if (code >= 0x80 && code < 0xA0) code = from_0x80[code - 0x80];
    if (run > longest_run || (run > 0 && code == '?')) return std::nullopt;
    append_utf8(text, code);
  }
  return text;
}

std::string escaped_utf8(std::string_view bytes, std::size_t most_bytes) {
  const bool cut = bytes.size() > most_bytes;
  bytes = bytes.substr(0, most_bytes);
  std::string text;
  while (true) {
    const std::size_t valid = valid_utf8_size(bytes);
    text += bytes.substr(0, valid);
    if (valid == bytes.size() || (cut && bytes.size() - valid < 4)) return cut ? text + "..." : text;
    text += fmt::format("\\x{:02X}", byte_at(bytes, valid));
    bytes.remove_prefix(valid + 1);
  }
}

std::optional<utf16_order> detect_utf16(std::string_view start) {
  if (start.size() < 2) return std::nullopt;
  if (start.starts_with("\xFF\xFE") || (start[0] != 0 && start[1] == 0)) return utf16_order::little_endian;
  if (start.starts_with("\xFE\xFF") || (start[0] == 0 && start[1] != 0)) return utf16_order::big_endian;
  return std::nullopt;
}

std::size_t append_from_utf16(std::string& out, std::string_view bytes, utf16_order order) {
  const std::size_t high = order == utf16_order::little_endian ? 1 : 0;
  const auto unit_at = [&](std::size_t at) -> char32_t {
    return byte_at(bytes, at + high) << 8 | byte_at(bytes, at + 1 - high);
  };
  std::size_t at = 0;
  for (; at + 2 <= bytes.size(); at += 2) {
    const char32_t unit = unit_at(at);
    if (unit < 0xD800 || unit >= 0xE000) {
      append_utf8(out, unit);
    } else if (at + 4 > bytes.size()) {
      break;
    } else if (const char32_t low = unit_at(at + 2); unit < 0xDC00 && low >= 0xDC00 && low < 0xE000) {
      append_utf8(out, 0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00));
      at += 2;
    } else {
      out += '\xFF';
    }
  }
  return at;
}

}  // namespace meander
