// Undoes what editors and shells do to a text file when they save it.

#include <utility>

#include "apps/components/files/text_encoding.hpp"
#include "apps/meander/job_file_parts.hpp"

namespace meander::job_file_parts {
namespace {

/// What cannot be converted is not valid UTF-8 in the result.
std::string converted_to_utf8(std::string_view bytes) {
  if (const auto order = detect_utf16(bytes)) {
    std::string text;
    if (append_from_utf16(text, bytes, *order) < bytes.size()) text += '\xFF';
    return text;
  }
  if (!is_utf8(bytes) && !is_mostly_utf8(bytes)) {
    if (auto converted = from_windows_1252(bytes)) return std::move(*converted);
  }
  return std::string(bytes);
}

}  // namespace

std::string decode_text(std::string_view bytes, const text_origin& origin) {
  const std::string converted = converted_to_utf8(bytes);
  std::string_view rest = converted;
  while (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());

  const std::size_t valid = valid_utf8_size(rest);
  std::string text;
  std::size_t line = 1;
  unsigned char previous = 0;
  for (const unsigned char code : rest.substr(0, valid)) {
    if (code == '\r' || code == '\n') {
      if (code == '\r' || previous != '\r') {
        text += '\n';
        ++line;
      }
    } else if (code < ' ' && code != '\t') {
      origin.fail(line, "found the control character " + std::to_string(code) + "; is this a text file?");
    } else {
      text += static_cast<char>(code);
    }
    previous = code;
  }
  if (valid < rest.size())
    origin.fail(line, "the text is not UTF-8, UTF-16 or Windows-1252; save it as UTF-8");
  return text;
}

}  // namespace meander::job_file_parts
