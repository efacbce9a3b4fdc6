#include "actors/engine/text/text_encoding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <utility>

#include <meander/error.hpp>

namespace meander {
namespace {

/// The first that fits counts.
constexpr std::pair<std::string_view, std::string_view> encodings_by_mark[] = {
    {byte_order_mark, "UTF-8"},
    {{"\xFF\xFE\0\0", 4}, "UTF-32LE"},
    {{"\0\0\xFE\xFF", 4}, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"}};

unsigned byte_at(std::string_view bytes, std::size_t at) {
  return static_cast<unsigned char>(bytes[at]);
}

}  // namespace

std::size_t ascii_size(std::string_view bytes) {
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= bytes.size(); at += sizeof word) {
    std::memcpy(&word, bytes.data() + at, sizeof word);
    if ((word & 0x8080808080808080) != 0) break;
  }
  while (at < bytes.size() && byte_at(bytes, at) < 0x80) ++at;
  return at;
}

std::size_t valid_utf8_size(std::string_view bytes) {
  namespace utf = boost::locale::utf;
  for (std::size_t at = 0;;) {
    at += ascii_size(bytes.substr(at));
    auto next = bytes.begin() + at;
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, bytes.end()))) return at;
    at = static_cast<std::size_t>(next - bytes.begin());
  }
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

std::string marked_encoding(std::string_view start) {
  for (const auto& [mark, encoding] : encodings_by_mark) {
    if (start.starts_with(mark)) return std::string(encoding);
  }
  return "";
}

bool is_part_of_mark(std::string_view start) {
  return std::ranges::any_of(encodings_by_mark, [start](const auto& each) {
    return each.first.size() > start.size() && each.first.starts_with(start);
  });
}

text_decoder::text_decoder(const std::string& encoding) {
  // To iconv, no name means the locale's encoding, and "//IGNORE" that bad bytes are left out.
  const bool is_name = !encoding.empty() && encoding.find('/') == std::string::npos;
  const iconv_t opened = is_name ? ::iconv_open("UTF-8", encoding.c_str()) : nullptr;
  if (!is_name || reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw fatal_error("'" + encoding +
                      "' is not an encoding such as windows-1252 or utf-16le; `iconv --list` names all");
  }
  converter_.reset(opened);

  // That is right by the standard, but it ruins paths and JSON, and no program that saves such files means
  // it.
  if (decoded("\\") == "\u00a5")
    throw fatal_error("'" + encoding + "' reads \\ as a yen sign; say `encoding: cp932`");

  // iconv tells nothing about an encoding, except by what it does with bytes.
  std::string text;
  while (append(text, std::string(code_unit_bytes_, '\0'), false) == 0) ++code_unit_bytes_;
  for (int code = 0; code < 0x100 && is_extended_ascii_; ++code) {
    const std::string byte(1, static_cast<char>(code));
    is_extended_ascii_ = code < 0x80 ? decoded(byte) == byte : append(text, byte, false) == 1;
  }
  append(text, {}, true);
}

std::size_t text_decoder::append(std::string& out, std::string_view bytes, bool is_end) {
  char* next = const_cast<char*>(bytes.data());
  std::size_t left = bytes.size();
  const auto convert = [&](char** from) {
    std::array<char, 64 << 10> block;
    char* to = block.data();
    std::size_t room = block.size();
    const int error = ::iconv(converter_.get(), from, &left, &to, &room) == SIZE_MAX ? errno : 0;
    out.append(block.data(), block.size() - room);
    return error;
  };
  while (left > 0) {
    const int error = convert(&next);
    const bool is_unfinished = error == EINVAL;
    if (is_unfinished && !is_end) break;
    if (error == 0 || error == E2BIG) continue;
    const std::size_t bad = is_unfinished ? left : std::min(code_unit_bytes_, left);
    out += '\xFF';
    next += bad;
    left -= bad;
  }
  if (is_end) convert(nullptr);
  return bytes.size() - left;
}

std::string text_decoder::decoded(std::string_view bytes) {
  std::string text;
  append(text, bytes, true);
  return text;
}

}  // namespace meander
