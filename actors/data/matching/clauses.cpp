#include "actors/data/matching/clauses.hpp"

#include <algorithm>

namespace meander::matching {
namespace {

/// An AND is multiplied out up to this many clauses, or as many as its largest part has.
constexpr std::size_t most_products = 64;
/// More would hardly narrow a search.
constexpr std::size_t most_constraints = 8;

/// False if no event can meet the clause any more.
bool narrow_by(clause& whole, const clause& added) {
  for (const constraint& each : added) {
    const auto place = std::find_if(whole.begin(), whole.end(), [&](const constraint& present) {
      return present.tested->name() >= each.tested->name();
    });
    if (place != whole.end() && place->tested->name() == each.tested->name()) {
      place->keys = {std::max(place->keys.low, each.keys.low), std::min(place->keys.high, each.keys.high)};
      if (place->keys.low >= place->keys.high) return false;
    } else if (whole.size() < most_constraints) {
      whole.insert(place, each);
    }
  }
  return true;
}

std::vector<clause> multiply_out(const std::vector<condition>& parts) {
  std::vector<clause> product(1);
  for (const condition& part : parts) {
    const std::vector<clause> factor = clauses_of(part);
    if (product.size() * factor.size() > std::max({most_products, product.size(), factor.size()})) continue;
    std::vector<clause> next;
    for (const clause& left : product) {
      for (const clause& right : factor) {
        if (clause both = left; narrow_by(both, right)) next.push_back(std::move(both));
      }
    }
    product = std::move(next);
  }
  return product;
}

}  // namespace

std::vector<clause> clauses_of(const condition& whole) {
  if (whole.type == condition::kind::all) return multiply_out(whole.parts);
  std::vector<clause> sum;
  for (std::size_t index = 0; index < whole.keys.size(); ++index)
    sum.push_back({{&whole.tested, whole.keys[index]}});
  for (const condition& part : whole.parts) {
    for (clause& each : clauses_of(part)) sum.push_back(std::move(each));
  }
  return sum;
}

}  // namespace meander::matching
