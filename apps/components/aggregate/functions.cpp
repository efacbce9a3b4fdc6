#include "functions.hpp"

#include <algorithm>
#include <cmath>

#include <meander/expression.hpp>

namespace meander::aggregate {
namespace {

enum class on_overflow : std::uint8_t { refuse, use_real };

void add_number(accumulator& into, value next, const char* name, on_overflow rule) {
  const value total = into.held();
  if (total.type() == value::kind::integer && next.type() == value::kind::integer) {
    std::int64_t exact = 0;
    if (!__builtin_add_overflow(total.as_integer(), next.as_integer(), &exact))
      return into.hold(value::integer(exact));
    if (rule == on_overflow::refuse) throw record_error(std::string("integer overflow in ") + name);
  }
  if (!next.is_number()) throw record_error(std::string(name) + " needs a number, not " + mention(next));
  const value sum = total.is_null() ? next : value::real(total.as_number() + next.as_number());
  if (!std::isfinite(sum.as_number())) throw record_error(std::string(name) + " is out of range");
  into.hold(sum);
}

void add_to_sum(accumulator& into, value next) {
  add_number(into, next, "sum", on_overflow::refuse);
}

void add_to_average(accumulator& into, value next) {
  add_number(into, next, "avg", on_overflow::use_real);
}

template <int sign>
void add_to_extreme(accumulator& into, value next) {
  if (next.type() == value::kind::array || next.type() == value::kind::object) {
    throw record_error(std::string(sign < 0 ? "min" : "max") + " cannot order " + mention(next));
  }
  if (into.count == 0 || compare_values(next, into.held()) * sign > 0) into.hold(next);
}

void add_nothing(accumulator& /*into*/, value /*next*/) {}

/// For functions whose held value stands for all that they have taken.
template <void (*add)(accumulator&, value)>
void merge_held(accumulator& into, const accumulator& later) {
  add(into, later.held());
}

value count(const accumulator& of) {
  return value::integer(of.count);
}

value held(const accumulator& of) {
  return of.held();
}

value average(const accumulator& of) {
  return of.count == 0 ? value{} : value::real(of.held().as_number() / static_cast<double>(of.count));
}

constexpr function functions[] = {
    {"count", add_nothing, merge_held<add_nothing>, count},
    {"sum", add_to_sum, merge_held<add_to_sum>, held},
    {"avg", add_to_average, merge_held<add_to_average>, average},
    {"min", add_to_extreme<-1>, merge_held<add_to_extreme<-1>>, held},
    {"max", add_to_extreme<1>, merge_held<add_to_extreme<1>>, held},
};

}  // namespace

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  for (const function& each : functions) names.emplace_back(each.name);
  return names;
}

const function& function_named(std::string_view name) {
  return *std::ranges::find(functions, name, &function::name);
}

}  // namespace meander::aggregate
