#include "actors/broker/matching/condition.hpp"

#include <algorithm>

namespace meander::matching {
namespace {

class proof {
 public:
  bool implies(const condition& narrow, const condition& wide) {
    using enum condition::kind;
    if (steps_left_ == 0) return false;
    --steps_left_;
    const auto follows = [&](const condition& part) { return implies(narrow, part); };
    const auto suffices = [&](const condition& part) { return implies(part, wide); };
    if (wide.type == all) return std::ranges::all_of(wide.parts, follows);
    if (narrow.type == any) return std::ranges::all_of(narrow.parts, suffices);
    if (narrow.type == test && wide.type == test) {
      return narrow.tested.name() == wide.tested.name() && wide.keys.contains(narrow.keys);
    }
    return std::ranges::any_of(wide.parts, follows) || std::ranges::any_of(narrow.parts, suffices);
  }

 private:
  /// Deciding it in general is as hard as satisfiability.
  std::size_t steps_left_ = 10'000;
};

bool holds_with(const condition& wanted, value event, std::string& key) {
  if (wanted.type == condition::kind::test) {
    wanted.tested.read(event, key);
    return wanted.keys.contains(key);
  }
  const bool decisive = wanted.type == condition::kind::any;
  for (const condition& part : wanted.parts) {
    if (holds_with(part, event, key) == decisive) return decisive;
  }
  return !decisive;
}

}  // namespace

bool holds(const condition& wanted, value event) {
  std::string key;
  return holds_with(wanted, event, key);
}

bool implies(const condition& narrow, const condition& wide) {
  return proof().implies(narrow, wide);
}

}  // namespace meander::matching
