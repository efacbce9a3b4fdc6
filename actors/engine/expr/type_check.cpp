#include "actors/engine/expr/type_check.hpp"

#include <optional>
#include <span>

#include <meander/expression.hpp>

#include "actors/engine/expr/functions.hpp"
#include "actors/engine/expr/utf8.hpp"

namespace meander::syntax {
namespace {

std::string in_words(yields type) {
  constexpr const char* words[] = {"anything", "a condition", "a number", "text", "an array"};
  return words[static_cast<std::size_t>(type)];
}

yields yield_of(value::kind kind) {
  if (kind == value::kind::boolean) return yields::condition;
  if (kind == value::kind::integer || kind == value::kind::real) return yields::number;
  return kind == value::kind::text ? yields::text : yields::any;
}

yields yield_of(cast_type target) {
  if (target == cast_type::boolean) return yields::condition;
  return target == cast_type::text || target == cast_type::timestamp ? yields::text : yields::number;
}

yields checked_type(const node& checked);

void require_type(const node& operand, yields wanted) {
  const yields found = checked_type(operand);
  if (found == yields::any || found == wanted) return;
  const char* example = wanted == yields::condition ? ", such as `mag > 4`" : "";
  throw expression_error(operand.column,
                         "expected " + in_words(wanted) + example + ", found " + in_words(found));
}

void require_all(const node& parent, yields wanted) {
  for (const node& operand : parent.operands) require_type(operand, wanted);
}

void require_comparable(yields subject, const node& other) {
  const yields found = checked_type(other);
  if (subject == yields::any || found == yields::any || subject == found) return;
  throw expression_error(other.column, "cannot compare " + in_words(subject) + " with " + in_words(found));
}

void require_whole_escapes(const node& pattern, std::string_view escape) {
  if (escape.empty() || pattern.constant.type() != value::kind::text) return;
  for (std::string_view rest = pattern.constant.as_text(); !rest.empty();
       rest = utf8::skip(rest, rest.starts_with(escape) ? 2 : 1)) {
    if (rest == escape)
      throw expression_error(pattern.column, "the LIKE pattern ends with its escape character");
  }
}

/// The type that all alternatives share, those that are NULL aside.
class common_type {
 public:
  void add(const node& alternative) {
    if (alternative.form == form::literal && alternative.constant.is_null()) return;
    const yields found = checked_type(alternative);
    shared_ = shared_.value_or(found) == found ? found : yields::any;
  }
  yields type() const { return shared_.value_or(yields::any); }

 private:
  std::optional<yields> shared_;
};

yields checked_case(const node& choice) {
  const bool has_subject = choice.form == form::simple_case;
  const yields subject = has_subject ? checked_type(choice.operands[0]) : yields::any;
  common_type results;
  for (std::size_t when = has_subject ? 1 : 0; when + 1 < choice.operands.size(); when += 2) {
    if (has_subject)
      require_comparable(subject, choice.operands[when]);
    else
      require_type(choice.operands[when], yields::condition);
    results.add(choice.operands[when + 1]);
  }
  results.add(choice.operands.back());
  return results.type();
}

yields checked_type(const node& checked) {
  const auto check_operands = [&checked](yields result) {
    for (const node& operand : checked.operands) checked_type(operand);
    return result;
  };
  switch (checked.form) {
    case form::literal:
      return yield_of(checked.constant.type());
    case form::field:
    case form::subscript:
      return check_operands(yields::any);
    case form::negation:
    case form::conjunction:
    case form::disjunction:
    case form::is_true:
    case form::is_false:
      require_all(checked, yields::condition);
      return yields::condition;
    case form::equal:
    case form::not_equal:
    case form::less:
    case form::less_or_equal:
    case form::greater:
    case form::greater_or_equal:
    case form::between:
    case form::in: {
      const yields subject = checked_type(checked.operands[0]);
      for (const node& other : std::span{checked.operands}.subspan(1)) require_comparable(subject, other);
      return yields::condition;
    }
    case form::add:
    case form::subtract:
    case form::multiply:
    case form::divide:
    case form::remainder:
    case form::minus:
      require_all(checked, yields::number);
      return yields::number;
    case form::concatenate:
      return check_operands(yields::text);
    case form::is_null:
      return check_operands(yields::condition);
    case form::like:
      require_all(checked, yields::text);
      require_whole_escapes(checked.operands[1], checked.name);
      return yields::condition;
    case form::searched_case:
    case form::simple_case:
      return checked_case(checked);
    case form::cast:
    case form::try_cast:
      return check_operands(yield_of(checked.target));
    case form::coalesce: {
      common_type alternatives;
      for (const node& operand : checked.operands) alternatives.add(operand);
      return alternatives.type();
    }
    case form::call:
      break;
  }
  return check_operands(find_function(checked.name)->result);
}

}  // namespace

void check_types(const node& root) {
  checked_type(root);
}

void check_condition(const node& root) {
  require_type(root, yields::condition);
}

}  // namespace meander::syntax
