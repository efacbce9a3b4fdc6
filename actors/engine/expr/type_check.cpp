#include "actors/engine/expr/type_check.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include <meander/expression.hpp>

#include "actors/engine/expr/functions.hpp"
#include "actors/engine/expr/utf8.hpp"

namespace meander::syntax {
namespace {

/// The types that can stand for each other as operands have the same words.
std::string_view in_words(data_type type) {
  if (is_numeric(type)) return "a number";
  if (type == data_type::text || type == data_type::timestamp) return "text";
  return type == data_type::boolean ? "a condition" : type == data_type::array ? "an array" : "an object";
}

bool may_agree(data_type first, data_type second) {
  return first == data_type::variant || second == data_type::variant || in_words(first) == in_words(second);
}

data_type type_cast_to(cast_type target) {
  using enum data_type;
  constexpr data_type types[] = {boolean, integer, real, decimal, text, data_type::timestamp};
  return types[static_cast<std::size_t>(target)];
}

data_type arithmetic_type(std::span<const data_type> operands) {
  const auto has = [&](data_type type) { return std::ranges::count(operands, type); };
  if (has(data_type::decimal) > 0) return data_type::decimal;
  if (has(data_type::integer) + has(data_type::real) < std::ssize(operands)) return data_type::number;
  return has(data_type::real) > 0 ? data_type::real : data_type::integer;
}

void require_whole_escapes(const node& pattern, std::string_view escape) {
  if (escape.empty() || pattern.constant.type() != value::kind::text) return;
  for (std::string_view rest = pattern.constant.as_text(); !rest.empty();
       rest = utf8::skip(rest, rest.starts_with(escape) ? 2 : 1)) {
    if (rest == escape)
      throw expression_error(pattern.column, "the LIKE pattern ends with its escape character");
  }
}

/// Whether IN has a literal on both sides. It is then true for every record, whatever else the list holds.
bool is_found_in_list(const node& test) {
  const value subject = test.operands[0].constant;
  return test.form == form::in && !subject.is_null() &&
         std::any_of(test.operands.begin() + 1, test.operands.end(), [&](const node& each) {
           return each.constant.type() == subject.type() && compare_values(each.constant, subject) == 0;
         });
}

/// The type that all alternatives share, those that are NULL aside.
class shared_type {
 public:
  void add(const node& alternative, data_type found) {
    if (alternative.form == form::literal && alternative.constant.is_null()) return;
    shared_ = common_type(shared_.value_or(found), found);
  }
  data_type type() const { return shared_.value_or(data_type::variant); }

 private:
  std::optional<data_type> shared_;
};

class type_inference {
 public:
  /// Without `fields` it refuses operands that cannot fit.
  explicit type_inference(const field_types* fields = nullptr) : fields_(fields) {}

  data_type require(const node& operand, data_type wanted) const {
    const data_type found = type_of(operand);
    if (fields_ != nullptr || may_agree(found, wanted)) return found;
    const char* example = wanted == data_type::boolean ? ", such as `mag > 4`" : "";
    throw expression_error(operand.column, "expected " + std::string(in_words(wanted)) + example +
                                               ", found " + std::string(in_words(found)));
  }

  data_type type_of(const node& checked) const {
    const auto after_operands = [&](data_type result) {
      require_all(checked, data_type::variant);
      return result;
    };
    switch (checked.form) {
      case form::literal:
        return data_type_of(checked.constant);
      case form::field:
        return fields_ != nullptr ? data_type_of(checked.name, *fields_) : data_type::variant;
      case form::subscript:
        return after_operands(data_type::variant);
      case form::negation:
      case form::conjunction:
      case form::disjunction:
      case form::is_true:
      case form::is_false:
        require_all(checked, data_type::boolean);
        return data_type::boolean;
      case form::equal:
      case form::not_equal:
      case form::less:
      case form::less_or_equal:
      case form::greater:
      case form::greater_or_equal:
      case form::between:
      case form::in: {
        const data_type subject = type_of(checked.operands[0]);
        const data_type compared = is_found_in_list(checked) ? data_type::variant : subject;
        for (const node& other : std::span{checked.operands}.subspan(1)) require_comparable(compared, other);
        return data_type::boolean;
      }
      case form::add:
      case form::subtract:
      case form::multiply:
      case form::divide:
      case form::remainder:
      case form::minus:
        return arithmetic_type(require_all(checked, data_type::number));
      case form::concatenate:
        return after_operands(data_type::text);
      case form::is_null:
        return after_operands(data_type::boolean);
      case form::like:
        require_all(checked, data_type::text);
        require_whole_escapes(checked.operands[1], checked.name);
        return data_type::boolean;
      case form::searched_case:
      case form::simple_case:
        return type_of_case(checked);
      case form::cast:
      case form::try_cast:
        return after_operands(type_cast_to(checked.target));
      case form::coalesce:
        return type_of_any_operand(checked);
      case form::call:
        break;
    }
    return type_of_call(checked);
  }

 private:
  std::vector<data_type> require_all(const node& parent, data_type wanted) const {
    std::vector<data_type> found;
    found.reserve(parent.operands.size());
    for (const node& operand : parent.operands) found.push_back(require(operand, wanted));
    return found;
  }

  void require_comparable(data_type subject, const node& other) const {
    const data_type found = type_of(other);
    if (fields_ != nullptr || may_agree(subject, found)) return;
    throw expression_error(other.column, "cannot compare " + std::string(in_words(subject)) + " with " +
                                             std::string(in_words(found)));
  }

  data_type type_of_any_operand(const node& parent) const {
    shared_type alternatives;
    for (const node& operand : parent.operands) alternatives.add(operand, type_of(operand));
    return alternatives.type();
  }

  data_type type_of_case(const node& choice) const {
    const bool has_subject = choice.form == form::simple_case;
    const data_type subject = has_subject ? type_of(choice.operands[0]) : data_type::variant;
    shared_type results;
    for (std::size_t when = has_subject ? 1 : 0; when + 1 < choice.operands.size(); when += 2) {
      if (has_subject)
        require_comparable(subject, choice.operands[when]);
      else
        require(choice.operands[when], data_type::boolean);
      results.add(choice.operands[when + 1], type_of(choice.operands[when + 1]));
    }
    results.add(choice.operands.back(), type_of(choice.operands.back()));
    return results.type();
  }

  data_type type_of_call(const node& call) const {
    const yields result = find_function(call.name)->result;
    if (result == yields::argument) return type_of_any_operand(call);
    const std::vector<data_type> arguments = require_all(call, data_type::variant);
    if (result == yields::first) return arguments.front();
    if (result == yields::number) return arithmetic_type(std::span(arguments).first(1));
    if (result == yields::arithmetic) return arithmetic_type(arguments);
    using enum data_type;
    constexpr data_type fixed[] = {variant, boolean, integer, real, text, data_type::timestamp, array};
    return fixed[static_cast<std::size_t>(result)];
  }

  const field_types* fields_;
};

}  // namespace

void check_types(const node& root) {
  type_inference().type_of(root);
}

void check_condition(const node& root) {
  type_inference().require(root, data_type::boolean);
}

data_type infer_type(const node& root, const field_types& fields) {
  return type_inference(&fields).type_of(root);
}

}  // namespace meander::syntax
