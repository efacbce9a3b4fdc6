// Recursive descent, with one function for each level of precedence, loosest first.

#include <algorithm>
#include <optional>
#include <utility>

#include <meander/decimal.hpp>
#include <meander/expression.hpp>

#include "actors/engine/expr/functions.hpp"
#include "actors/engine/expr/lexer.hpp"
#include "actors/engine/expr/syntax.hpp"
#include "actors/engine/expr/utf8.hpp"

namespace meander::syntax {
namespace {

struct infix {
  std::string_view symbol;
  syntax::form form;
};

constexpr infix comparisons[] = {
    {"=", form::equal}, {"==", form::equal},         {"<>", form::not_equal}, {"!=", form::not_equal},
    {"<", form::less},  {"<=", form::less_or_equal}, {">", form::greater},    {">=", form::greater_or_equal}};
constexpr infix concatenations[] = {{"||", form::concatenate}};
constexpr infix additions[] = {{"+", form::add}, {"-", form::subtract}};
constexpr infix multiplications[] = {{"*", form::multiply}, {"/", form::divide}, {"%", form::remainder}};

constexpr std::string_view reserved_words[] = {"and", "or",   "not",  "between", "in",
                                               "is",  "like", "when", "then",    "else"};

constexpr std::pair<std::string_view, cast_type> type_names[] = {{"int", cast_type::integer},
                                                                 {"integer", cast_type::integer},
                                                                 {"bigint", cast_type::integer},
                                                                 {"float", cast_type::real},
                                                                 {"double", cast_type::real},
                                                                 {"real", cast_type::real},
                                                                 {"text", cast_type::text},
                                                                 {"varchar", cast_type::text},
                                                                 {"string", cast_type::text},
                                                                 {"bool", cast_type::boolean},
                                                                 {"boolean", cast_type::boolean},
                                                                 {"decimal", cast_type::decimal},
                                                                 {"numeric", cast_type::decimal},
                                                                 {"timestamp", cast_type::timestamp},
                                                                 {"timestamptz", cast_type::timestamp}};

[[noreturn]] void refuse_depth(std::size_t column) {
  throw expression_error(
      column, "the expression is nested more than " + std::to_string(max_expression_depth) + " deep");
}

void attach(node& parent, node operand) {
  parent.height = std::max(parent.height, operand.height + 1);
  if (parent.height > max_expression_depth) refuse_depth(parent.column);
  parent.operands.push_back(std::move(operand));
}

node make(form kind, std::size_t column, auto... operands) {
  node made{.form = kind, .column = column};
  (attach(made, std::move(operands)), ...);
  return made;
}

node literal(value constant, std::size_t column) {
  return {.form = form::literal, .constant = constant, .column = column};
}

class parser {
 public:
  parser(std::string_view text, const std::vector<std::string>& aggregate_names, arena& memory)
      : tokens_(split_into_tokens(text)), aggregate_names_(aggregate_names), memory_(memory) {}

  parsed parse() {
    tree whole = subtree();
    if (peek().type != token::kind::end) expected("an operator or the end");
    return {std::move(whole), std::move(aggregates_)};
  }

 private:
  const token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const token& take() { return tokens_[next_++]; }
  bool accept(std::string_view wanted) {
    if (!peek().is(wanted)) return false;
    ++next_;
    return true;
  }
  std::optional<form> accept(std::span<const infix> operators) {
    for (const infix& each : operators) {
      if (accept(each.symbol)) return each.form;
    }
    return std::nullopt;
  }
  void expect(std::string_view wanted) {
    if (!accept(ascii_lower(wanted))) expected("'" + std::string(wanted) + "'");
  }
  [[noreturn]] void expected(const std::string& what, const std::string& advice = "") const {
    const std::string found(utf8::prefix(peek().spelling, 40));
    throw expression_error(peek().column, "expected " + what + ", found " +
                                              (found.empty() ? "the end" : "'" + found + "'") + advice);
  }

  tree subtree() {
    const std::size_t first = next_;
    tree made{whole_expression(), {}};
    for (std::size_t each = first; each < next_; ++each) {
      if (each > first) made.normal_form += ' ';
      made.normal_form += tokens_[each].spelling;
    }
    return made;
  }

  /// Every cycle in the grammar goes through here, which bounds the stack.
  node nested(node (parser::*rule)()) {
    if (depth_++ > max_expression_depth) refuse_depth(peek().column);
    node made = (this->*rule)();
    --depth_;
    return made;
  }

  node whole_expression() { return nested(&parser::disjunction); }
  node disjunction() { return series("or", form::disjunction, &parser::conjunction); }
  node conjunction() { return series("and", form::conjunction, &parser::negation); }

  node series(std::string_view word, form kind, node (parser::*operand)()) {
    node first = (this->*operand)();
    if (!peek().is(word)) return first;
    node all = make(kind, peek().column, std::move(first));
    while (accept(word)) attach(all, (this->*operand)());
    return all;
  }

  node negation() {
    const std::size_t column = peek().column;
    return accept("not") ? make(form::negation, column, nested(&parser::negation)) : test();
  }

  node test() {
    node subject = predicate();
    const std::size_t column = peek().column;
    if (!accept("is")) return subject;
    const bool negated = accept("not");
    constexpr infix tests[] = {{"null", form::is_null}, {"true", form::is_true}, {"false", form::is_false}};
    const auto kind = accept(tests);
    if (!kind) expected("NULL, TRUE or FALSE");
    node plain = make(*kind, column, std::move(subject));
    return negated ? make(form::negation, column, std::move(plain)) : std::move(plain);
  }

  node predicate() {
    node left = concatenation();
    const std::size_t column = peek().column;
    if (const auto kind = accept(comparisons)) return make(*kind, column, std::move(left), concatenation());
    if (accept("not")) return make(form::negation, column, worded_predicate(std::move(left)));
    const bool worded = peek().is("between") || peek().is("in") || peek().is("like");
    return worded ? worded_predicate(std::move(left)) : std::move(left);
  }

  node worded_predicate(node subject) {
    node made = make(form::between, peek().column, std::move(subject));
    if (accept("between")) {
      attach(made, concatenation());
      expect("AND");
      attach(made, concatenation());
    } else if (accept("in")) {
      made.form = form::in;
      expect("(");
      attach_list(made);
    } else if (accept("like")) {
      made.form = form::like;
      attach(made, concatenation());
      if (accept("escape")) {
        if (peek().type != token::kind::text || utf8::length(peek().content) != 1)
          expected("one character in quotes");
        made.name = take().content;
      }
    } else {
      expected("BETWEEN, IN or LIKE");
    }
    return made;
  }

  /// Takes the closing parenthesis too.
  void attach_list(node& parent) {
    attach(parent, whole_expression());
    while (accept(",")) attach(parent, whole_expression());
    expect(")");
  }

  node concatenation() { return chain(concatenations, &parser::addition); }
  node addition() { return chain(additions, &parser::multiplication); }
  node multiplication() { return chain(multiplications, &parser::signed_value); }

  node chain(std::span<const infix> operators, node (parser::*operand)()) {
    node left = (this->*operand)();
    for (;;) {
      const std::size_t column = peek().column;
      const auto kind = accept(operators);
      if (!kind) return left;
      left = make(*kind, column, std::move(left), (this->*operand)());
    }
  }

  node signed_value() {
    const std::size_t column = peek().column;
    if (accept("+")) return nested(&parser::signed_value);
    if (!accept("-")) return path();
    // The lowest integer has no positive counterpart, so the sign is read with the digits.
    if (peek().type == token::kind::number) return number("-" + take().content, column);
    return make(form::minus, column, nested(&parser::signed_value));
  }

  node path() {
    node whole = primary();
    for (;;) {
      const std::size_t column = peek().column;
      if (accept("[")) {
        whole = make(form::subscript, column, std::move(whole), whole_expression());
        expect("]");
      } else if (accept(".")) {
        whole = make(form::subscript, column, std::move(whole), text_literal(name(), column));
      } else {
        return whole;
      }
    }
  }

  std::string name() {
    if (peek().type == token::kind::word) return std::string(take().spelling);
    if (peek().type != token::kind::quoted_name) expected("a name");
    return take().content;
  }

  node text_literal(std::string_view text, std::size_t column) {
    return literal(value::text(memory_.copy(text)), column);
  }

  node number(const std::string& digits, std::size_t column) {
    if (const auto read = parse_number(digits, memory_)) return literal(*read, column);
    throw expression_error(column, "the number " + digits + " is out of range");
  }

  node primary() {
    const token& first = peek();
    if (first.type == token::kind::number) return number(take().content, first.column);
    if (first.type == token::kind::text) return text_literal(take().content, first.column);
    if (accept("null")) return literal({}, first.column);
    if (accept("true") || accept("false")) return literal(value::boolean(first.is("true")), first.column);
    if (accept("case")) return case_body(first.column);
    if (accept("(")) {
      node inner = whole_expression();
      expect(")");
      return inner;
    }
    if (first.type == token::kind::word) {
      if (std::ranges::count(reserved_words, first.content) > 0) {
        expected("a value", "; a field of that name goes in double quotes");
      }
      if (peek(1).is("(")) return call();
      if ((first.is("decimal") || first.is("timestamp")) && peek(1).type == token::kind::text)
        return typed_literal();
    } else if (first.type != token::kind::quoted_name) {
      expected("a value");
    }
    return {.form = form::field, .name = name(), .column = first.column};
  }

  node typed_literal() {
    const token& type = take();
    node made = make(form::cast, type.column, text_literal(take().content, type.column));
    made.target = type.is("decimal") ? cast_type::decimal : cast_type::timestamp;
    return made;
  }

  node case_body(std::size_t column) {
    node made = make(peek().is("when") ? form::searched_case : form::simple_case, column);
    if (made.form == form::simple_case) attach(made, whole_expression());
    if (!peek().is("when")) expected("'WHEN'");
    while (accept("when")) {
      attach(made, whole_expression());
      expect("THEN");
      attach(made, whole_expression());
    }
    attach(made, accept("else") ? whole_expression() : literal({}, column));
    expect("END");
    return made;
  }

  node call() {
    const token& called = take();
    expect("(");
    if (called.is("cast") || called.is("try_cast")) return cast_body(called);
    if (std::ranges::count(aggregate_names_, called.content) > 0) return aggregate_body(called);
    node made = make(form::call, called.column);
    if (called.is("coalesce")) {
      made.form = form::coalesce;
      attach_list(made);
      return made;
    }
    const function* known = find_function(called.content);
    if (known == nullptr) refuse_function(called);
    made.name = called.content;
    if (!accept(")")) attach_list(made);
    check_argument_count(*known, made);
    return made;
  }

  [[noreturn]] void refuse_function(const token& called) const {
    std::vector<std::string> names = function_names();
    names.insert(names.end(), {"cast", "try_cast", "coalesce"});
    names.insert(names.end(), aggregate_names_.begin(), aggregate_names_.end());
    std::string advice = suggest(called.content, names);
    if (called.is("min") || called.is("max")) advice = "outside `aggregate`, use 'least' or 'greatest'";
    throw expression_error(called.column,
                           "unknown function '" + std::string(called.spelling) + "'; " + advice);
  }

  node cast_body(const token& called) {
    node made = make(called.is("cast") ? form::cast : form::try_cast, called.column, whole_expression());
    expect("AS");
    const auto* type =
        std::ranges::find_if(type_names, [&](const auto& each) { return peek().is(each.first); });
    if (type == std::end(type_names)) expected("INT, FLOAT, DECIMAL, TEXT, BOOL or TIMESTAMP");
    made.target = type->second;
    if (take().is("double")) accept("precision");
    if (made.target == cast_type::decimal && accept("(")) {
      attach(made, count_of_digits(1));
      attach(made, accept(",") ? count_of_digits(0) : literal(value::integer(0), made.column));
      expect(")");
    }
    expect(")");
    return made;
  }

  node count_of_digits(std::int64_t least) {
    const value count =
        peek().type == token::kind::number ? number(peek().content, peek().column).constant : value{};
    if (count.type() != value::kind::integer || count.as_integer() < least || count.as_integer() > 1000)
      expected("a count of digits from " + std::to_string(least) + " to 1000");
    return literal(count, take().column);
  }

  node aggregate_body(const token& called) {
    if (std::exchange(in_aggregate_, true)) {
      throw expression_error(called.column, "one aggregate function cannot be inside another");
    }
    // No UTF-8 name holds this byte.
    const bool distinct = accept("distinct");
    const std::string name = called.content + (distinct ? " distinct" : "");
    aggregate found{name, {}, "\xff" + name};
    if (distinct || !accept("*")) {
      found.arguments.push_back(subtree());
      while (accept(",")) found.arguments.push_back(subtree());
    }
    expect(")");
    in_aggregate_ = false;
    for (const tree& argument : found.arguments) found.field += "," + argument.normal_form;

    node made{.form = form::field, .name = found.field, .column = called.column};
    if (std::ranges::count(aggregates_, found.field, &aggregate::field) == 0)
      aggregates_.push_back(std::move(found));
    return made;
  }

  const std::vector<token> tokens_;
  const std::vector<std::string>& aggregate_names_;
  arena& memory_;
  std::size_t next_ = 0;
  std::size_t depth_ = 0;
  bool in_aggregate_ = false;
  std::vector<aggregate> aggregates_;
};

}  // namespace

parsed parse(std::string_view text, const std::vector<std::string>& aggregate_names, arena& memory) {
  return parser(text, aggregate_names, memory).parse();
}

}  // namespace meander::syntax
