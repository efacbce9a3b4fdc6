#include "actors/engine/expr/term.hpp"

#include <algorithm>
#include <exception>

#include <meander/decimal.hpp>

#include "actors/engine/expr/functions.hpp"
#include "actors/engine/expr/operators.hpp"

namespace meander {
namespace {

bool sorts_before(value left, value right) {
  return compare_values(left, right) < 0;
}

decltype(term::sorted) sorted_candidates(const syntax::node& in) {
  auto sorted = std::make_shared<std::array<std::vector<value>, 2>>();
  for (const syntax::node& each : std::span{in.operands}.subspan(1)) {
    if (!each.constant.is_number() && each.constant.type() != value::kind::text) return nullptr;
    (*sorted)[each.constant.is_number() ? 0 : 1].push_back(each.constant);
  }
  for (auto& list : *sorted) std::sort(list.begin(), list.end(), sorts_before);
  return sorted;
}

bool has_value(const std::vector<value>& sorted, value wanted) {
  // Most texts differ in their length, which is quicker to see than their order.
  constexpr std::size_t few = 8;
  if (!sorted.empty() && sorted.size() <= few && !sorted[0].is_number() && wanted.type() == value::kind::text)
    return std::ranges::any_of(sorted, [&](value each) { return each.as_text() == wanted.as_text(); });
  return std::binary_search(sorted.begin(), sorted.end(), wanted, sorts_before);
}

/// Rounds to `scale` places. Nothing if that leaves more than `precision` digits.
std::optional<value> fit_decimal(value number, std::int64_t precision, std::int64_t scale, arena& memory) {
  const auto is_small = [&](value tested) {
    const std::string limit = "1e" + std::to_string(precision - scale);
    return compare_values(tested, value::long_decimal(limit)) < 0 &&
           compare_values(tested, value::long_decimal('-' + limit)) > 0;
  };
  if (!is_small(number)) return std::nullopt;
  const value rounded = round_decimal(number, scale, rounding::nearest, memory);
  return is_small(rounded) ? std::optional(rounded) : std::nullopt;
}

std::string describe_target(const term& cast) {
  constexpr const char* words[] = {"a boolean", "an integer", "a floating-point number",
                                   "a decimal", "text",       "a timestamp"};
  if (cast.operands.size() == 1) return words[static_cast<std::size_t>(cast.target)];
  return "DECIMAL(" + std::to_string(cast.operands[1].constant.as_integer()) + ", " +
         std::to_string(cast.operands[2].constant.as_integer()) + ")";
}

}  // namespace

term compile(const syntax::node& node, std::vector<std::string>& slots) {
  term made{node.form, node.target, node.constant};
  made.operands.reserve(node.operands.size());
  for (const syntax::node& operand : node.operands) made.operands.push_back(compile(operand, slots));
  if (node.form == syntax::form::field) {
    made.slot = find_field(slots, node.name).value_or(slots.size());
    if (made.slot == slots.size()) slots.push_back(node.name);
  } else if (node.form == syntax::form::like) {
    made.escape = node.name;
  } else if (node.form == syntax::form::in) {
    made.sorted = sorted_candidates(node);
  } else if (node.form == syntax::form::call) {
    made.called = find_function(node.name);
    if (made.called->prepare != nullptr) made.prepared = made.called->prepare(node);
  }
  return made;
}

value apply_cast(const term& cast, value original, arena& memory) {
  auto converted = operators::convert(original, cast.target, memory);
  if (converted && converted->is_decimal() && cast.operands.size() > 1) {
    converted = fit_decimal(*converted, cast.operands[1].constant.as_integer(),
                            cast.operands[2].constant.as_integer(), memory);
  }
  if (!converted && cast.form == syntax::form::cast)
    throw record_error("cannot cast " + mention(original) + " to " + describe_target(cast));
  return converted.value_or(value{});
}

value is_listed(const term& in, value subject) {
  if (subject.is_null()) return {};
  // Times are not in the order of their spellings, so they are compared with each candidate.
  const std::size_t turns = subject.is_timestamp() ? in.operands.size() - 1 : 2;
  std::exception_ptr first_failure;
  for (std::size_t turn = 0; turn < turns; ++turn) {
    try {
      // The subject's own kind comes first, since comparing it with the other throws.
      const bool found = subject.is_timestamp()
                             ? compare_values(subject, in.operands[turn + 1].constant) == 0
                             : has_value((*in.sorted)[subject.is_number() ? turn : 1 - turn], subject);
      if (found) return value::boolean(true);
    } catch (const record_error&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (first_failure) std::rethrow_exception(first_failure);
  return value::boolean(false);
}

}  // namespace meander
