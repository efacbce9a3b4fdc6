// From a syntax tree to a condition.

#include <algorithm>
#include <optional>
#include <span>

#include <meander/expression.hpp>

#include "actors/broker/matching/condition.hpp"
#include "actors/engine/expr/type_check.hpp"

namespace meander::matching {
namespace {

using syntax::form;

/// `wanted` holds for the subject's keys in `truths`, is false for the rest of `known`, and unknown
/// elsewhere.
struct comparison {
  const syntax::node* tested;
  key_set truths;
  key_set known;
};

/// The keys of literals that are all of one family, and not NULL.
std::optional<std::vector<std::string>> literal_keys(std::span<const syntax::node> nodes) {
  std::vector<std::string> keys;
  for (const syntax::node& each : nodes) {
    if (each.form != form::literal || each.constant.is_null()) return std::nullopt;
    keys.push_back(key_of(each.constant));
    if (keys.back().front() != keys.front().front()) return std::nullopt;
  }
  return keys;
}

std::optional<comparison> read_relation(const syntax::node& node) {
  const bool mirrored = node.operands[0].form == form::literal;
  const auto keys = literal_keys({&node.operands[mirrored ? 0 : 1], 1});
  if (!keys) return std::nullopt;
  const std::string& key = keys->front();
  const key_set known = key_set::family_of(key);
  key_set truths(key, key_set::after(key));
  if (node.form == form::not_equal) {
    truths = known - truths;
  } else if (node.form != form::equal) {
    const bool below = (node.form == form::less || node.form == form::less_or_equal) != mirrored;
    const bool strict = node.form == form::less || node.form == form::greater;
    std::string edge = below == strict ? key : key_set::after(key);
    truths = below ? key_set(std::string(known[0].low), std::move(edge))
                   : key_set(std::move(edge), std::string(known[0].high));
  }
  return comparison{&node.operands[mirrored ? 1 : 0], std::move(truths), known};
}

/// BETWEEN and IN.
std::optional<comparison> read_listing(const syntax::node& node) {
  auto keys = literal_keys(std::span{node.operands}.subspan(1));
  if (!keys) return std::nullopt;
  key_set known = key_set::family_of(keys->front());
  key_set truths = node.form == form::in ? key_set::of(std::move(*keys))
                                         : key_set(keys->front(), key_set::after(keys->back()));
  return comparison{node.operands.data(), std::move(truths), std::move(known)};
}

key_set starting_with(std::string_view prefix) {
  const std::string low = key_of(value::text(prefix));
  return {low, low + '\xff'};
}

/// A LIKE's literal pattern, cut before its first special character.
std::optional<std::pair<std::string_view, std::string_view>> split_pattern(const syntax::node& like) {
  if (like.operands[1].constant.type() != value::kind::text || !like.name.empty()) return std::nullopt;
  const std::string_view pattern = like.operands[1].constant.as_text();
  const std::size_t plain = std::min(pattern.find_first_of("%_"), pattern.size());
  return std::pair{pattern.substr(0, plain), pattern.substr(plain)};
}

comparison of_text(const syntax::node& node, key_set truths) {
  return {node.operands.data(), std::move(truths), key_set::family_of(start_of(family::text))};
}

/// An event holds no timestamp, but a formula may make one.
bool makes_timestamp(const syntax::node& node) {
  return node.target == syntax::cast_type::timestamp ||
         (node.form == form::call && node.name.ends_with("_timestamp")) ||
         std::ranges::any_of(node.operands, makes_timestamp);
}

std::optional<comparison> read_comparison(const syntax::node& node) {
  // It is compared with text as a time, and keys know only the order of spellings.
  if (makes_timestamp(node)) return std::nullopt;
  if (node.form >= form::equal && node.form <= form::greater_or_equal) return read_relation(node);
  if (node.form == form::between || node.form == form::in) return read_listing(node);
  if (node.form == form::is_null) {
    const std::string null = key_of({});
    return comparison{node.operands.data(), key_set::of({null}), {null, start_of(family::failed)}};
  }
  if (const auto pattern = node.form == form::like ? split_pattern(node) : std::nullopt) {
    if (pattern->second.empty()) return of_text(node, key_set::of({key_of(value::text(pattern->first))}));
    if (pattern->second == "%") return of_text(node, starting_with(pattern->first));
  }
  if (node.form == form::call && node.name == "starts_with" &&
      node.operands[1].constant.type() == value::kind::text) {
    return of_text(node, starting_with(node.operands[1].constant.as_text()));
  }
  return std::nullopt;
}

/// By halves, so that a long run of `a = 1 OR a = 2 OR ...` is not quadratic.
key_set merged_keys(condition::kind type, std::span<condition> tests) {
  if (tests.size() == 1) return std::move(tests.front().keys);
  const key_set left = merged_keys(type, tests.first(tests.size() / 2));
  const key_set right = merged_keys(type, tests.subspan(tests.size() / 2));
  return type == condition::kind::all ? left & right : left | right;
}

condition connect(condition::kind type, std::vector<condition> operands) {
  std::vector<condition> tests;
  std::vector<condition> others;
  const auto take = [&](condition& part) {
    (part.type == condition::kind::test ? tests : others).push_back(std::move(part));
  };
  for (condition& operand : operands) {
    if (operand.type != type) {
      take(operand);
      continue;
    }
    for (condition& part : operand.parts) take(part);
  }
  // Paths first: they are the cheapest to read.
  std::stable_sort(tests.begin(), tests.end(), [](const condition& left, const condition& right) {
    if (left.tested.is_path() != right.tested.is_path()) return left.tested.is_path();
    return left.tested.name() < right.tested.name();
  });
  condition made{.type = type};
  for (auto first = tests.begin(); first != tests.end();) {
    const auto last = std::find_if(first, tests.end(), [&](const condition& each) {
      return each.tested.name() != first->tested.name();
    });
    first->keys = merged_keys(type, {first, last});
    made.parts.push_back(std::move(*first));
    first = last;
  }
  std::move(others.begin(), others.end(), std::back_inserter(made.parts));
  if (made.parts.size() == 1) return std::move(made.parts.front());
  made.parts.shrink_to_fit();
  return made;
}

class reducer {
 public:
  explicit reducer(const std::shared_ptr<const arena>& literals) : literals_(literals) {}

  /// When the node has that truth value.
  condition when(const syntax::node& node, bool truth) const {
    using enum condition::kind;
    if (node.form == form::negation) return when(node.operands[0], !truth);
    if (node.form == form::literal) {
      return {.type = !node.constant.is_null() && node.constant.as_boolean() == truth ? all : any};
    }
    std::vector<condition> parts;
    if (node.form == form::conjunction || node.form == form::disjunction) {
      for (const syntax::node& operand : node.operands) parts.push_back(when(operand, truth));
      return connect((node.form == form::conjunction) == truth ? all : any, std::move(parts));
    }
    if (auto read = read_comparison(node)) {
      return test_of(*read->tested, truth ? std::move(read->truths) : read->known - read->truths);
    }
    parts.push_back(test_of(node, key_set::of({key_of(value::boolean(truth))})));
    // `LIKE 'ab%c'` says nothing more for also starting with 'ab', but the index can use that.
    const auto pattern = truth && node.form == form::like ? split_pattern(node) : std::nullopt;
    if (pattern && !pattern->first.empty())
      parts.push_back(test_of(node.operands[0], starting_with(pattern->first)));
    return connect(all, std::move(parts));
  }

 private:
  condition test_of(const syntax::node& tested, key_set keys) const {
    return {.type = condition::kind::test, .tested = subject(tested, literals_), .keys = std::move(keys)};
  }

  const std::shared_ptr<const arena>& literals_;
};

}  // namespace

condition reduce(const syntax::node& root, const std::shared_ptr<const arena>& literals) {
  syntax::check_condition(root);
  return reducer(literals).when(root, true);
}

}  // namespace meander::matching
