#pragma once

// Random selectors and events over so few names and values that they often meet, and plain evaluation.

#include <optional>
#include <random>
#include <string>
#include <vector>

#include <meander/expression.hpp>

namespace meander {

/// A selector together with what the expression language says of it.
struct drawn_selector {
  std::string text;
  /// "AND", "OR" or "NOT"; empty for a leaf.
  std::string connective;
  std::vector<drawn_selector> operands;
  std::optional<expression> leaf;
};

/// Throws `record_error`, as a filter does.
inline std::optional<bool> evaluate_plainly(const expression& condition, value event) {
  std::vector<std::string> names;
  std::vector<value> cells;
  for (const member& each : event.as_object()) {
    names.emplace_back(each.name);
    cells.push_back(each.content);
  }
  const shape_ptr fields = std::make_shared<const shape>(names);
  evaluator plain(condition);
  plain.bind({&fields, 1});
  arena memory;
  const value result = plain.evaluate(0, cells, memory);
  if (result.is_null()) return std::nullopt;
  if (result.type() != value::kind::boolean) throw record_error("not a condition");
  return result.as_boolean();
}

/// Three-valued logic over the leaves, where one that fails is unknown.
inline std::optional<bool> truth_of(const drawn_selector& drawn, value event) {
  if (drawn.leaf) {
    try {
      return evaluate_plainly(*drawn.leaf, event);
    } catch (const record_error&) {
      return std::nullopt;
    }
  }
  const bool decisive = drawn.connective != "AND";
  std::optional<bool> result = !decisive;
  for (const drawn_selector& operand : drawn.operands) {
    const auto truth = truth_of(operand, event);
    if (truth == decisive || (!truth && result != decisive)) result = truth;
  }
  return drawn.connective == "NOT" && result ? !*result : result;
}

class selector_dice {
 public:
  explicit selector_dice(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t count) { return random_() % count; }

  drawn_selector draw(int depth) {
    if (depth == 0 || below(4) == 0) {
      const std::string text = leaf();
      try {
        return {.text = text, .leaf = expression::parse(text)};
      } catch (const expression_error& mistake) {
        // Such as `upper(s) = 1` and `a % 2 LIKE 'a'`, which no event can make right.
        const std::string cause = mistake.what();
        if (cause.find("cannot compare") == cause.npos && cause.find("expected text") == cause.npos) throw;
        return draw(0);
      }
    }
    drawn_selector made{.connective = one_of({"AND", "AND", "AND", "OR", "OR", "NOT"})};
    const std::size_t count = made.connective == "NOT" ? 1 : 2 + below(2);
    for (std::size_t index = 0; index < count; ++index) {
      made.operands.push_back(draw(depth - 1));
      if (index > 0 || count == 1) made.text += " " + made.connective + " ";
      made.text += "(" + made.operands.back().text + ")";
    }
    return made;
  }

  std::string event() {
    std::string text = R"({"p":{"x":)" + content(number()) + R"(,"y":[)" + content(number()) + "]}";
    for (const std::string name : {"a", "b", "s", "t"}) {
      if (below(8) > 0) text += ",\"" + name + "\":" + content(name < "s" ? number() : '"' + word() + '"');
    }
    return text + "}";
  }

 private:
  std::string one_of(std::initializer_list<const char*> choices) {
    return choices.begin()[below(choices.size())];
  }

  std::string number() {
    if (below(4) > 0) return one_of({"-1", "0", "1", "2", "3", "4", "2.5", "2.0"});
    return one_of({"-0.0", "1e300", "9007199254740992", "9007199254740993", "9007199254740992.0",
                   "-9007199254740993", "9223372036854775807", "9223372036854775808.0",
                   "-9223372036854775808", "9007199254740992.5", "2.50000000000000000001", "-1e400",
                   "25000000000000000000", "25000000000000000001"});
  }
  std::string word() {
    return one_of({"", "a", "ab", "abc", "abd", "b", "é", "long/shared/one", "long/shared/two"});
  }
  std::string content(const std::string& usual) {
    return below(10) > 0 ? usual
                         : one_of({"null", "true", "false", "1", "\"a\"", "\"a\\u0000\"", "[]", "{}"});
  }

  std::string leaf() {
    const bool numeric = below(2) == 0;
    const std::string subject = numeric
                                    ? one_of({"a", "a", "b", "p.x", "p['x']", "p.y[0]", "a % 2", "length(s)"})
                                    : one_of({"s", "s", "t", "t", "upper(s)"});
    const auto literal = [&] {
      if (below(20) == 0) return one_of({"NULL", "TRUE", "FALSE", "'a'", "1", "b"});
      return numeric ? number() : "'" + word() + "'";
    };
    const std::string relation = one_of({" = ", " = ", " <> ", " < ", " <= ", " > ", " >= "});
    const std::string maybe_not = one_of({" ", " ", " NOT "});
    const std::string first = literal();
    const std::string second = literal();
    switch (below(12)) {
      case 0:
        return subject + maybe_not + "BETWEEN " + first + " AND " + second;
      case 1:
        return subject + maybe_not + "IN (" + first + ", " + second + ", " + literal() + ")";
      case 2:
        return subject + " IS" + maybe_not + "NULL";
      case 3: {
        const std::string start = word();
        return subject + maybe_not + "LIKE '" + start +
               one_of({"%'", "%'", "'", "_'", "%c'", "%' ESCAPE 'b'"});
      }
      case 4:
        return one_of({"TRUE", "FALSE", "NULL", "a", "a < b", "a > 1 IS NOT TRUE", "starts_with(s, 'ab')",
                       "starts_with(t, '')", "p IS NULL", "contains(t, 'b')"});
      case 5:
        return first + relation + subject;
      default:
        return subject + relation + first;
    }
  }

  std::mt19937 random_;
};

}  // namespace meander
