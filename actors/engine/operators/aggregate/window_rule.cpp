#include "actors/engine/operators/aggregate/window_rule.hpp"

#include <charconv>

#include <meander/error.hpp>
#include <meander/zone_rules.hpp>

namespace meander::aggregate {
namespace {

/// A record alone gives a row for each of its windows.
constexpr timestamp max_windows_per_record = 100'000;
constexpr timestamp max_years = 250;
constexpr timestamp hour_ms = 3'600'000;

struct length {
  /// Of months or milliseconds.
  timestamp count = 0;
  bool in_months = false;
  /// Whether it was written in days or a longer unit.
  bool on_calendar = false;

  timestamp shortest_ms() const { return in_months ? (count / 12 * 365 + count % 12 * 28) * day_ms : count; }
  timestamp longest_ms() const { return in_months ? (count / 12 * 366 + count % 12 * 31) * day_ms : count; }
};

length read_length(const options& option) {
  const std::string_view text = option.text();
  const std::size_t letters = text.find_last_of("0123456789 ") + 1;
  const std::string_view unit = text.substr(letters);
  if (unit == "d" || unit == "w") return {.count = option.duration().count(), .on_calendar = true};
  if (unit == "ms" || unit == "s" || unit == "m" || unit == "h" || text == "0")
    return {option.duration().count()};
  if (unit != "mo" && unit != "y")
    option.fail("expected a duration such as 250ms, 1.5s, 10m, 2h, 7d, 1w, 3mo or 1y, not '" + option.text() +
                "'");

  const std::string_view digits = text.substr(0, letters - (text.substr(0, letters).ends_with(' ') ? 1 : 0));
  const timestamp months_each = unit == "y" ? 12 : 1;
  std::uint16_t count = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
  if (error != std::errc() || end != digits.data() + digits.size() || count * months_each > 12 * max_years) {
    option.fail("expected a whole number of months or years, up to " + std::to_string(max_years) +
                "y, not '" + option.text() + "'");
  }
  return {.count = count * months_each, .in_months = true, .on_calendar = true};
}

length positive_length(const options& option) {
  const length read = read_length(option);
  if (read.count <= 0) option.fail(read.in_months ? "must be at least 1mo" : "must be at least 1ms");
  return read;
}

void read_offset(const options& option, window_rule& rule) {
  const bool negative = option.text().starts_with('-');
  length read =
      read_length(negative ? options::scalar(option.text().substr(1)).placed_at(option.place()) : option);
  if (negative) read.count = -read.count;
  if (read.in_months == rule.every_in_months) {
    rule.offset = floor_mod(read.count, rule.every);
  } else if (rule.every_in_months) {
    rule.offset_in_month = read.count;
  } else {
    option.fail("can be in months or years only if windows start every so many months or years");
  }
}

std::string read_zone(const options& option) {
  if (!option || option.text() == "UTC") return "";
  try {
    const zone_rules known(option.text());
  } catch (const record_error& error) {
    option.fail(error.what());
  }
  return option.text();
}

window_rule fixed_windows(const options& option) {
  const options given = option["every"];
  const length size = positive_length(option["size"]);
  const length every = given ? positive_length(given) : size;
  if (size.in_months == every.in_months) {
    if (every.count > size.count) given.fail("is longer than `size`, so some records would be in no window");
  } else if (every.longest_ms() > size.shortest_ms()) {
    given.fail("can be longer than `size`, so some records would be in no window");
  } else if (size.in_months && every.count % day_ms != 0) {
    given.fail("must be whole days, months or years, since `size` is in months or years");
  }
  if (size.longest_ms() > every.shortest_ms() * max_windows_per_record) {
    given.fail("would put each record in more than " + std::to_string(max_windows_per_record) + " windows");
  }
  window_rule rule{window_rule::kind::fixed, size.count, every.count, size.in_months, every.in_months};
  if (const options offset = option["offset"]) read_offset(offset, rule);
  rule.zone = read_zone(option["timezone"]);
  rule.keeps_length = !rule.zone.empty() && !size.on_calendar && hour_ms % every.shortest_ms() == 0;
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
  option.allow_only({"size", "every", "offset", "timezone", "gap"});
  if (!option["gap"]) return fixed_windows(option);
  for (const options& other : option.entries()) {
    if (other.name() != "gap") other.fail("does not go with `gap`: a session starts with its first record");
  }
  const length gap = positive_length(option["gap"]);
  if (gap.in_months) option["gap"].fail("cannot be in months or years, whose lengths vary; give it in days");
  return {kind::session, gap.count};
}

std::string window_rule::describe() const {
  const auto spelt = [](timestamp count, bool in_months) {
    return std::to_string(count) + (in_months ? "mo" : "ms");
  };
  if (type == kind::fixed) {
    std::string text = "size " + spelt(size, size_in_months) + " every " + spelt(every, every_in_months) +
                       " offset " + spelt(offset, every_in_months);
    if (offset_in_month != 0) text += " and " + spelt(offset_in_month, false);
    return zone.empty() ? text : text + (keeps_length ? " aligned to " : " in ") + zone;
  }
  if (type == kind::session) return "gap " + spelt(size, false);
  return type == kind::all ? "all" : "none";
}

}  // namespace meander::aggregate
