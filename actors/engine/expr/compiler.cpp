#include <algorithm>
#include <array>
#include <exception>
#include <functional>

#include <meander/decimal.hpp>

#include "actors/engine/expr/functions.hpp"
#include "actors/engine/expr/operators.hpp"
#include "actors/engine/expr/program.hpp"

namespace meander {
namespace {

using operators::related;
using syntax::form;
using terms = std::vector<term_ptr>;

template <class Body>
class closure final : public term {
 public:
  closure(terms operands, Body body) : operands_(std::move(operands)), body_(std::move(body)) {}
  value evaluate(const term_scope& row) const override { return body_(operands_, row); }

 private:
  terms operands_;
  Body body_;
};

/// `body(operands, row)` evaluates the operands that it needs.
template <class Body>
term_ptr lazy(terms operands, Body body) {
  return std::make_unique<closure<Body>>(std::move(operands), std::move(body));
}

term_ptr unary(terms operands, auto apply) {
  return lazy(std::move(operands),
              [apply](const terms& of, const term_scope& row) { return apply(of[0]->evaluate(row)); });
}

template <value (*apply)(value, value)>
term_ptr binary(terms operands) {
  return lazy(std::move(operands), [](const terms& of, const term_scope& row) {
    const value left = of[0]->evaluate(row);
    return apply(left, of[1]->evaluate(row));
  });
}

template <value (*apply)(value, value, arena*)>
term_ptr arithmetic(terms operands) {
  return lazy(std::move(operands), [](const terms& of, const term_scope& row) {
    const value left = of[0]->evaluate(row);
    return apply(left, of[1]->evaluate(row), &row.memory);
  });
}

constexpr auto equal = related<std::equal_to<>>;

bool is(bool wanted, value condition) {
  return operators::truth(condition) == wanted;
}

/// Three-valued AND or OR, which stops at the first condition that is `decisive`. One that fails counts only
/// if none is, so that their order cannot change the answer.
value connect(bool decisive, std::size_t count, const auto& condition_at) {
  value result = value::boolean(!decisive);
  std::exception_ptr first_failure;
  for (std::size_t index = 0; index < count; ++index) {
    try {
      const auto truth = operators::truth(condition_at(index));
      if (truth == decisive) return value::boolean(decisive);
      if (!truth) result = {};
    } catch (const record_error&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (first_failure) std::rethrow_exception(first_failure);
  return result;
}

term_ptr connective(terms operands, bool decisive) {
  return lazy(std::move(operands), [decisive](const terms& of, const term_scope& row) {
    return connect(decisive, of.size(), [&](std::size_t index) { return of[index]->evaluate(row); });
  });
}

term_ptr field(const std::string& name, std::vector<std::string>& slots) {
  const std::size_t slot = find_field(slots, name).value_or(slots.size());
  if (slot == slots.size()) slots.push_back(name);
  return lazy({}, [slot](const terms&, const term_scope& row) {
    const std::int32_t cell = row.cell_of_slot[slot];
    return cell < 0 ? value{} : row.cells[cell];
  });
}

term_ptr between(terms operands) {
  return lazy(std::move(operands), [](const terms& of, const term_scope& row) {
    const value subject = of[0]->evaluate(row);
    return connect(false, 2, [&](std::size_t index) {
      return index == 0 ? related<std::greater_equal<>>(subject, of[1]->evaluate(row))
                        : related<std::less_equal<>>(subject, of[2]->evaluate(row));
    });
  });
}

bool sorts_before(value left, value right) {
  return compare_values(left, right) < 0;
}

/// The candidates of IN as two sorted lists, numbers and then text, if each is a literal of either kind.
std::optional<std::array<std::vector<value>, 2>> sorted_candidates(const syntax::node& in) {
  std::array<std::vector<value>, 2> sorted;
  for (const syntax::node& each : std::span{in.operands}.subspan(1)) {
    if (!each.constant.is_number() && each.constant.type() != value::kind::text) return std::nullopt;
    sorted[each.constant.is_number() ? 0 : 1].push_back(each.constant);
  }
  for (auto& list : sorted) std::sort(list.begin(), list.end(), sorts_before);
  return sorted;
}

term_ptr membership(const syntax::node& node, terms operands) {
  return lazy(
      std::move(operands), [sorted = sorted_candidates(node)](const terms& of, const term_scope& row) {
        const value subject = of[0]->evaluate(row);
        if (subject.is_null()) return value{};
        // Times are not in the order of their spellings.
        if (!sorted || subject.is_timestamp()) {
          return connect(true, of.size() - 1,
                         [&](std::size_t index) { return equal(subject, of[index + 1]->evaluate(row)); });
        }
        // The subject's own kind comes first, since comparing it with the other throws.
        return connect(true, 2, [&](std::size_t turn) {
          const auto& list = (*sorted)[subject.is_number() ? turn : 1 - turn];
          return value::boolean(std::binary_search(list.begin(), list.end(), subject, sorts_before));
        });
      });
}

term_ptr choice(terms operands, bool has_subject) {
  return lazy(std::move(operands), [has_subject](const terms& of, const term_scope& row) {
    const value subject = has_subject ? of[0]->evaluate(row) : value{};
    for (std::size_t when = has_subject ? 1 : 0; when + 1 < of.size(); when += 2) {
      const value tested = of[when]->evaluate(row);
      if (is(true, has_subject ? equal(subject, tested) : tested)) return of[when + 1]->evaluate(row);
    }
    return of.back()->evaluate(row);
  });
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

std::string describe_target(const syntax::node& cast) {
  constexpr const char* words[] = {"a boolean", "an integer", "a floating-point number",
                                   "a decimal", "text",       "a timestamp"};
  if (cast.operands.size() == 1) return words[static_cast<std::size_t>(cast.target)];
  return "DECIMAL(" + std::to_string(cast.operands[1].constant.as_integer()) + ", " +
         std::to_string(cast.operands[2].constant.as_integer()) + ")";
}

term_ptr cast(const syntax::node& node, terms operands) {
  return lazy(std::move(operands), [target = node.target, strict = node.form == form::cast,
                                    name = describe_target(node)](const terms& of, const term_scope& row) {
    const value original = of[0]->evaluate(row);
    auto converted = operators::convert(original, target, row.memory);
    if (converted && converted->is_decimal() && of.size() > 1) {
      converted = fit_decimal(*converted, of[1]->evaluate(row).as_integer(),
                              of[2]->evaluate(row).as_integer(), row.memory);
    }
    if (!converted && strict) throw record_error("cannot cast " + mention(original) + " to " + name);
    return converted.value_or(value{});
  });
}

term_ptr coalesce(terms operands) {
  return lazy(std::move(operands), [](const terms& of, const term_scope& row) {
    for (const term_ptr& each : of) {
      if (const value found = each->evaluate(row); !found.is_null()) return found;
    }
    return value{};
  });
}

term_ptr call(const syntax::node& node, terms operands) {
  const function* called = find_function(node.name);
  auto prepared = called->prepare != nullptr ? called->prepare(node) : nullptr;
  return lazy(std::move(operands), [called, prepared](const terms& of, const term_scope& row) {
    std::array<value, 4> few;
    const auto arguments =
        of.size() <= few.size() ? std::span{few.data(), of.size()} : row.memory.new_values(of.size());
    for (std::size_t index = 0; index < of.size(); ++index) {
      arguments[index] = of[index]->evaluate(row);
      if (arguments[index].is_null() && !called->takes_nulls) return value{};
    }
    return called->apply({called->name, arguments, row.memory, prepared.get()});
  });
}

}  // namespace

term_ptr compile(const syntax::node& node, std::vector<std::string>& slots) {
  terms operands;
  for (const syntax::node& operand : node.operands) operands.push_back(compile(operand, slots));

  switch (node.form) {
    case form::literal:
      return lazy({}, [constant = node.constant](const terms&, const term_scope&) { return constant; });
    case form::field:
      return field(node.name, slots);
    case form::subscript:
      return binary<operators::subscript>(std::move(operands));
    case form::negation:
      return unary(std::move(operands), operators::negate);
    case form::conjunction:
    case form::disjunction:
      return connective(std::move(operands), node.form == form::disjunction);
    case form::equal:
      return binary<equal>(std::move(operands));
    case form::not_equal:
      return binary<related<std::not_equal_to<>>>(std::move(operands));
    case form::less:
      return binary<related<std::less<>>>(std::move(operands));
    case form::less_or_equal:
      return binary<related<std::less_equal<>>>(std::move(operands));
    case form::greater:
      return binary<related<std::greater<>>>(std::move(operands));
    case form::greater_or_equal:
      return binary<related<std::greater_equal<>>>(std::move(operands));
    case form::add:
      return arithmetic<operators::add>(std::move(operands));
    case form::subtract:
      return arithmetic<operators::subtract>(std::move(operands));
    case form::multiply:
      return arithmetic<operators::multiply>(std::move(operands));
    case form::divide:
      return arithmetic<operators::divide>(std::move(operands));
    case form::remainder:
      return arithmetic<operators::remainder>(std::move(operands));
    case form::concatenate:
      return lazy(std::move(operands), [](const terms& of, const term_scope& row) {
        const value left = of[0]->evaluate(row);
        return operators::concatenate(left, of[1]->evaluate(row), row.memory);
      });
    case form::minus:
      return lazy(std::move(operands), [](const terms& of, const term_scope& row) {
        return operators::minus(of[0]->evaluate(row), &row.memory);
      });
    case form::is_null:
      return unary(std::move(operands), [](value of) { return value::boolean(of.is_null()); });
    case form::is_true:
    case form::is_false:
      return unary(std::move(operands), [wanted = node.form == form::is_true](value of) {
        return value::boolean(is(wanted, of));
      });
    case form::between:
      return between(std::move(operands));
    case form::in:
      return membership(node, std::move(operands));
    case form::like:
      return lazy(std::move(operands), [escape = node.name](const terms& of, const term_scope& row) {
        const value text = of[0]->evaluate(row);
        return operators::like(text, of[1]->evaluate(row), escape);
      });
    case form::searched_case:
    case form::simple_case:
      return choice(std::move(operands), node.form == form::simple_case);
    case form::cast:
    case form::try_cast:
      return cast(node, std::move(operands));
    case form::coalesce:
      return coalesce(std::move(operands));
    case form::call:
      break;
  }
  return call(node, std::move(operands));
}

}  // namespace meander
