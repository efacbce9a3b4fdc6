#include "actors/engine/expr/functions.hpp"

#include <algorithm>
#include <array>

#include <meander/expression.hpp>
#include <meander/json.hpp>
#include <meander/operation.hpp>

#include "actors/engine/expr/operators.hpp"

namespace meander {
namespace {

value null_if(const invocation& call) {
  const value first = call.arguments[0];
  const value second = call.arguments[1];
  return !first.is_null() && !second.is_null() && compare_values(first, second) == 0 ? value{} : first;
}

template <int sign>
value extreme(const invocation& call) {
  value best;
  for (const value each : call.arguments) {
    if (!each.is_null() && (best.is_null() || compare_values(each, best) * sign > 0)) best = each;
  }
  return best;
}

value type_of(const invocation& call) {
  if (call.arguments[0].is_decimal()) return value::text("decimal");
  if (call.arguments[0].is_timestamp()) return value::text("timestamp");
  constexpr std::string_view names[] = {"null", "bool", "int", "float", "text", "array", "object"};
  return value::text(names[static_cast<std::size_t>(call.arguments[0].type())]);
}

value make_array(const invocation& call) {
  const auto elements = call.memory.new_values(call.arguments.size());
  std::ranges::copy(call.arguments, elements.begin());
  return value::array(elements);
}

value to_json(const invocation& call) {
  std::string text;
  append_json(text, call.arguments[0]);
  return call.new_text(text);
}

value from_json(const invocation& call) {
  return parse_json(call.text(0), call.memory);
}

value hash(const invocation& call) {
  return value::integer(
      static_cast<std::int64_t>(stable_hash(operators::to_text(call.arguments[0], call.memory)) >> 1));
}

constexpr function general_functions[] = {
    {"nullif", 2, 2, yields::first, null_if, true},
    {"least", 1, function::any_number, yields::argument, extreme<-1>, true},
    {"greatest", 1, function::any_number, yields::argument, extreme<1>, true},
    {"typeof", 1, 1, yields::text, type_of, true},
    {"array", 0, function::any_number, yields::array, make_array, true},
    {"to_json", 1, 1, yields::text, to_json},
    {"parse_json", 1, 1, yields::any, from_json},
    {"hash", 1, 1, yields::integer, hash},
};

std::array<std::span<const function>, 5> tables() {
  return {general_functions, math_functions(), text_functions(), regexp_functions(), time_functions()};
}

}  // namespace

value invocation::number(std::size_t index) const {
  if (!arguments[index].is_number()) refuse(index, "a number");
  return arguments[index];
}

std::int64_t invocation::integer(std::size_t index) const {
  const value given = arguments[index];
  const auto whole =
      given.is_number() ? operators::convert(given, syntax::cast_type::integer, memory) : std::nullopt;
  if (!whole || compare_values(*whole, given) != 0) refuse(index, "an integer");
  return whole->as_integer();
}

std::string_view invocation::text(std::size_t index) const {
  if (arguments[index].type() != value::kind::text) refuse(index, "text");
  return arguments[index].as_text();
}

value invocation::new_text(std::string_view content) const {
  operators::check_text_size(content.size());
  return value::text(memory.copy(content));
}

void invocation::refuse(std::size_t index, std::string_view needed) const {
  throw record_error(std::string(name) + " needs " + std::string(needed) + ", not " +
                     mention(arguments[index]));
}

const function* find_function(std::string_view name) {
  for (const auto functions : tables()) {
    const auto found = std::ranges::find(functions, name, &function::name);
    if (found != functions.end()) return &*found;
  }
  return nullptr;
}

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  for (const auto functions : tables()) {
    for (const function& each : functions) names.emplace_back(each.name);
  }
  return names;
}

void check_argument_count(const function& called, const syntax::node& call) {
  const std::size_t count = call.operands.size();
  if (count >= called.least_arguments && count <= called.most_arguments) return;
  std::string wanted = std::to_string(called.least_arguments);
  if (called.most_arguments == function::any_number) {
    wanted += " or more";
  } else if (called.most_arguments > called.least_arguments) {
    wanted += " to " + std::to_string(called.most_arguments);
  }
  throw expression_error(call.column, call.name + " takes " + wanted +
                                          (wanted == "1" ? " argument" : " arguments") + ", not " +
                                          std::to_string(count));
}

std::string_view literal_text(const syntax::node& call, std::size_t index, std::string_view role) {
  const syntax::node& argument = call.operands[index];
  if (argument.constant.type() == value::kind::text) return argument.constant.as_text();
  throw expression_error(argument.column,
                         "the " + std::string(role) + " of " + call.name + " must be text in single quotes");
}

}  // namespace meander
