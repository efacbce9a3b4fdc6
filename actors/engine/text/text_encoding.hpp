#pragma once

#include <iconv.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace meander {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// The size of the longest prefix that is valid UTF-8.
std::size_t valid_utf8_size(std::string_view bytes);
inline bool is_utf8(std::string_view bytes) {
  return valid_utf8_size(bytes) == bytes.size();
}
/// The size of the longest prefix that is ASCII.
std::size_t ascii_size(std::string_view bytes);

/// Valid UTF-8 for a message or a dead letter: other bytes are spelled as "\xE9", and "..." stands for
/// what lies beyond `most_bytes`.
std::string escaped_utf8(std::string_view bytes, std::size_t most_bytes = std::string_view::npos);

/// The encoding whose byte-order mark the text starts with, or "".
std::string marked_encoding(std::string_view start);
/// Whether more bytes could change what marked_encoding() says.
bool is_part_of_mark(std::string_view start);

/// Turns text into UTF-8, with iconv. What is not valid in the encoding becomes a byte that is not UTF-8,
/// so that only its record is rejected.
class text_decoder {
 public:
  /// Throws `fatal_error` for an unknown encoding.
  explicit text_decoder(const std::string& encoding);

  /// Returns how many bytes it took: all but a last, unfinished character, unless this is the end.
  std::size_t append(std::string& out, std::string_view bytes, bool is_end);
  std::string decoded(std::string_view bytes);
  /// Whether each byte is a character, and ASCII stands for itself.
  bool is_extended_ascii() const { return is_extended_ascii_; }

 private:
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, ::iconv_close};
  std::size_t code_unit_bytes_ = 1;
  bool is_extended_ascii_ = true;
};

}  // namespace meander
