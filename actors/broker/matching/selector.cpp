#include "actors/broker/matching/selector.hpp"

#include <simdjson.h>

#include <meander/event_bus.hpp>
#include <meander/expression.hpp>

#include "actors/broker/matching/condition.hpp"
#include "actors/engine/expr/utf8.hpp"

namespace meander {
namespace {

/// Keys and the names of subjects rely on bytes that UTF-8 leaves unused.
void require_utf8(std::string_view text) {
  if (text.size() > syntax::max_expression_bytes || simdjson::validate_utf8(text)) return;
  std::size_t column = 1;
  for (; simdjson::validate_utf8(utf8::prefix(text, 1)); text = utf8::skip(text, 1)) ++column;
  throw expression_error(column, "the selector is not valid UTF-8");
}

}  // namespace

struct selector::body {
  matching::condition reduced;
  std::string text;
};

selector selector::parse(std::string_view text) {
  require_utf8(text);
  const bool blank =
      text.size() <= syntax::max_expression_bytes && text.find_first_not_of(" \t\r\n") == text.npos;
  const auto literals = std::make_shared<arena>();
  const syntax::parsed parsed = syntax::parse(blank ? "TRUE" : text, {}, *literals);
  return selector(
      std::make_shared<body>(body{matching::reduce(parsed.whole.root, literals), std::string(text)}));
}

void check_selector(std::string_view selector) {
  selector::parse(selector);
}

const std::string& selector::text() const {
  return body_->text;
}

const matching::condition& selector::condition() const {
  return body_->reduced;
}

bool selector::matches(value event) const {
  return matching::holds(condition(), event);
}

bool selector::covers(const selector& other) const {
  return text() == other.text() || matching::implies(other.condition(), condition());
}

}  // namespace meander
