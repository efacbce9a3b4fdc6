// Undoes what editors and shells do to a text file when they save it.

#include "actors/engine/text/text_encoding.hpp"
#include "apps/forms/job_file_parts.hpp"

namespace meander::job_file_parts {

std::string decode_text(std::string_view bytes, const text_origin& origin) {
  const std::string encoding = marked_encoding(bytes);
  const std::string converted = encoding.empty() ? std::string(bytes) : text_decoder(encoding).decoded(bytes);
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
      origin.fail(line, "found the control character " + std::to_string(code) + "; is this text in UTF-8?");
    } else {
      text += static_cast<char>(code);
    }
    previous = code;
  }
  if (valid < rest.size()) origin.fail(line, "the text is not UTF-8; save it as UTF-8");
  return text;
}

}  // namespace meander::job_file_parts
