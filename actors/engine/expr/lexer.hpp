#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace meander::syntax {

struct token {
  enum class kind : std::uint8_t { word, quoted_name, text, number, symbol, end };

  kind type = kind::end;
  /// As it stands in the expression.
  std::string_view spelling;
  /// A word in lower case, a quoted name or text without its quoting, or else the spelling.
  std::string content;
  std::size_t column = 1;

  /// Whether it is this symbol, or this word in any case.
  bool is(std::string_view wanted) const {
    return (type == kind::word || type == kind::symbol) && content == wanted;
  }
};

std::string ascii_lower(std::string_view text);

/// The last token is the `end`. Throws `expression_error`.
std::vector<token> split_into_tokens(std::string_view text);

}  // namespace meander::syntax
