#pragma once

// The text of a JSON document's numbers, which simdjson's tree does not keep.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace meander {

class json_numbers {
 public:
  explicit json_numbers(std::string_view document) : document_(document), rest_(document) {}

  /// False only if the document's number that was read as `nearest` prints as it was written. It seldom
  /// needs to look at more than a sixteenth of the text, and does that once.
  bool may_have_lost_digits(double nearest);
  /// Counts from 1, and must rise from call to call. Empty after the last number.
  std::string_view text_of(std::size_t place);

  /// The document with 0.0 for each well-formed number, so that none is too large for a parser.
  static std::string with_zeros(std::string_view document);

 private:
  std::string_view next();

  std::string_view document_;
  std::string_view rest_;
  std::size_t passed_ = 0;
  std::optional<bool> has_long_number_;
  std::optional<bool> has_tiny_number_;
};

}  // namespace meander
