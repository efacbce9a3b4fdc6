#pragma once

// What a subscriber asks for: a condition in the expression language (docs/guide/pubsub.md, "Selectors").
//
// Events come from anyone and have no schema, so a selector never fails on one. An operand of AND, OR or NOT
// that cannot be evaluated, such as a comparison of text with a number, is unknown, like NULL.

#include <memory>
#include <string>
#include <string_view>

#include <meander/value.hpp>

namespace meander {

namespace matching {
struct condition;
}

/// Immutable, cheap to copy, and safe to share between threads. It travels and is stored as its text().
class selector {
 public:
  /// Blank text selects every event. Throws `expression_error`, which has the column, for a mistake and for
  /// text beyond `syntax::max_expression_bytes` or `syntax::max_expression_depth`.
  static selector parse(std::string_view text);

  const std::string& text() const;

  /// `event` is an object, as from parse_event().
  bool matches(value event) const;

  /// True only if every event that `other` matches is matched by this one too. It may be false although they
  /// are, but never for the same text. The work is bounded.
  bool covers(const selector& other) const;

  const matching::condition& condition() const;

 private:
  struct body;
  explicit selector(std::shared_ptr<const body> parsed) : body_(std::move(parsed)) {}

  std::shared_ptr<const body> body_;
};

}  // namespace meander
