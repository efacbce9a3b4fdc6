#include "actors/engine/operators/aggregate/window_rule.hpp"

namespace meander::aggregate {
namespace {

/// A record updates each of its windows.
constexpr timestamp max_windows_per_record = 100'000;

timestamp positive_duration(const options& option) {
  const timestamp length = option.duration().count();
  if (length <= 0) option.fail("must be at least 1ms");
  return length;
}

timestamp signed_duration(const options& option) {
  if (!option.text().starts_with('-')) return option.duration().count();
  return -options::scalar(option.text().substr(1)).placed_at(option.place()).duration().count();
}

window_rule fixed_windows(const options& option) {
  window_rule rule{window_rule::kind::fixed, positive_duration(option["size"])};
  const options every = option["every"];
  rule.every = every ? positive_duration(every) : rule.size;
  if (rule.every > rule.size) every.fail("is longer than `size`, so some records would be in no window");
  if (rule.size > rule.every * max_windows_per_record) {
    every.fail("would put each record in more than " + std::to_string(max_windows_per_record) + " windows");
  }
  if (const options offset = option["offset"])
    rule.offset = (signed_duration(offset) % rule.every + rule.every) % rule.every;
  return rule;
}

}  // namespace

window_rule window_rule::from(const options& option) {
  if (!option) return {};
  if (option.type() != options::kind::map) {
    if (option.text() == "none") return {};
    if (option.text() == "all") return {kind::all};
    option.fail("expected none, all, {size: 1h}, {size: 1h, every: 5m} or {gap: 30m}, not '" + option.text() +
                "'");
  }
  option.allow_only({"size", "every", "offset", "gap"});
  if (!option["gap"]) return fixed_windows(option);
  for (const options& other : option.entries()) {
    if (other.name() != "gap") other.fail("does not go with `gap`: a session starts with its first record");
  }
  return {kind::session, positive_duration(option["gap"])};
}

std::string window_rule::describe() const {
  const auto ms = [](timestamp length) { return std::to_string(length) + "ms"; };
  if (type == kind::fixed) return "size " + ms(size) + " every " + ms(every) + " offset " + ms(offset);
  if (type == kind::session) return "gap " + ms(size);
  return type == kind::all ? "all" : "none";
}

}  // namespace meander::aggregate
