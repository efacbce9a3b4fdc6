#include "actors/engine/expr/lexer.hpp"

#include <meander/expression.hpp>

#include "actors/engine/expr/utf8.hpp"

namespace meander::syntax {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool starts_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

class lexer {
 public:
  explicit lexer(std::string_view text) : rest_(text) {}

  token next() {
    take(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (rest_.empty()) return make(token::kind::end, 0);
    refuse_word_processing();
    if (at(0) == '\'') return quoted(token::kind::text);
    if (at(0) == '"') return quoted(token::kind::quoted_name);
    if (is_digit(at(0)) || (at(0) == '.' && is_digit(at(1)))) return number();
    if (starts_word(at(0))) return word();
    return symbol();
  }

 private:
  char at(std::size_t offset) const { return offset < rest_.size() ? rest_[offset] : '\0'; }
  [[noreturn]] void fail(const std::string& cause) const { throw expression_error(column_, cause); }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    column_ += utf8::length(taken);
    return taken;
  }

  token make(token::kind type, std::size_t size) {
    const std::size_t column = column_;
    const std::string_view spelling = take(size);
    return {type, spelling, ascii_lower(spelling), column};
  }

  /// Pasted from a document, these would pass for a part of a field's name.
  void refuse_word_processing() const {
    for (const std::string_view quote : {"‘", "’", "“", "”"}) {
      if (rest_.starts_with(quote)) fail("a curly quote; write ' around text and \" around a name");
    }
    if (rest_.starts_with("\u00a0")) fail("a no-break space; write a plain one");
  }

  token quoted(token::kind type) {
    const char quote = at(0);
    std::string content;
    std::size_t end = 1;
    for (; at(end) != quote || at(end + 1) == quote; end += at(end) == quote ? 2 : 1) {
      if (end >= rest_.size()) fail(std::string("the quote ") + quote + " is never closed");
      content += at(end);
    }
    token made = make(type, end + 1);
    made.content = std::move(content);
    return made;
  }

  std::size_t after_digits(std::size_t offset) const {
    while (is_digit(at(offset))) ++offset;
    return offset;
  }

  token number() {
    std::size_t end = after_digits(0);
    if (at(end) == '.') end = after_digits(end + 1);
    if (at(end) == 'e' || at(end) == 'E') {
      const std::size_t exponent = end + (at(end + 1) == '+' || at(end + 1) == '-' ? 2 : 1);
      if (is_digit(at(exponent))) end = after_digits(exponent);
    }
    if (starts_word(at(end)))
      fail("a malformed number; a name that starts with a digit goes in double quotes");
    return make(token::kind::number, end);
  }

  token word() {
    std::size_t end = 1;
    while (starts_word(at(end)) || is_digit(at(end))) ++end;
    return make(token::kind::word, end);
  }

  token symbol() {
    for (const std::string_view pair : {"<=", ">=", "<>", "!=", "==", "||"}) {
      if (rest_.starts_with(pair)) return make(token::kind::symbol, 2);
    }
    if (std::string_view("()[],.+-*/%=<>").find(at(0)) != std::string_view::npos) {
      return make(token::kind::symbol, 1);
    }
    if (at(0) == '&') fail("unexpected '&'; write AND");
    if (at(0) == '!') fail("unexpected '!'; write NOT");
    if (at(0) == '`') fail("unexpected '`'; an odd name goes in double quotes");
    fail(at(0) < ' ' ? "unexpected control character" : std::string("unexpected '") + at(0) + "'");
  }

  std::string_view rest_;
  std::size_t column_ = 1;
};

}  // namespace

std::string ascii_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::vector<token> split_into_tokens(std::string_view text) {
  if (text.size() > max_expression_bytes) {
    throw expression_error(
        1, "the expression is longer than " + std::to_string(max_expression_bytes) + " bytes");
  }
  lexer source(text);
  std::vector<token> tokens{source.next()};
  while (tokens.back().type != token::kind::end) tokens.push_back(source.next());
  return tokens;
}

}  // namespace meander::syntax
