#include "actors/broker/matching/clauses.hpp"

#include <algorithm>
#include <utility>

namespace meander::matching {
namespace {

/// An AND is multiplied out up to this many clauses, or as many as its largest part has.
constexpr std::size_t most_products = 64;
/// More would hardly narrow a search.
constexpr std::size_t most_constraints = 8;
/// For a whole selector. A long list is copied for each operand beside it, which would hold up a broker.
constexpr std::size_t product_budget = 100'000;

clause_list expand(const condition& whole, std::size_t& budget);

/// False if no event can meet the clause any more.
bool narrow_by(clause& whole, const clause& added, bool& is_exact) {
  for (const constraint& each : added) {
    const auto place = std::find_if(whole.begin(), whole.end(), [&](const constraint& present) {
      return present.tested->name() >= each.tested->name();
    });
    if (place != whole.end() && place->tested->name() == each.tested->name()) {
      place->keys = {std::max(place->keys.low, each.keys.low), std::min(place->keys.high, each.keys.high)};
      if (place->keys.low >= place->keys.high) return false;
    } else if (whole.size() < most_constraints) {
      whole.insert(place, each);
    } else {
      is_exact = false;
    }
  }
  return true;
}

clause_list multiply_out(const std::vector<condition>& parts, std::size_t& budget) {
  clause_list product{std::vector<clause>(1)};
  for (const condition& part : parts) {
    const auto [factor, is_exact] = expand(part, budget);
    const std::size_t size = product.clauses.size();
    const bool fits =
        size * factor.size() <= std::min(budget, std::max({most_products, size, factor.size()}));
    product.is_exact = product.is_exact && is_exact && fits;
    if (!fits) continue;
    budget -= size * factor.size();
    for (const clause& left : std::exchange(product.clauses, {})) {
      for (const clause& right : factor) {
        if (clause both = left; narrow_by(both, right, product.is_exact))
          product.clauses.push_back(std::move(both));
      }
    }
  }
  return product;
}

clause_list expand(const condition& whole, std::size_t& budget) {
  if (whole.type == condition::kind::all) return multiply_out(whole.parts, budget);
  clause_list sum;
  for (std::size_t index = 0; index < whole.keys.size(); ++index)
    sum.clauses.push_back({{&whole.tested, whole.keys[index]}});
  for (const condition& part : whole.parts) {
    clause_list term = expand(part, budget);
    sum.is_exact = sum.is_exact && term.is_exact;
    std::move(term.clauses.begin(), term.clauses.end(), std::back_inserter(sum.clauses));
  }
  return sum;
}

}  // namespace

clause_list clauses_of(const condition& whole) {
  std::size_t budget = product_budget;
  return expand(whole, budget);
}

}  // namespace meander::matching
