#include "actors/engine/operators/aggregate/window_grid.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <meander/error.hpp>

namespace meander::aggregate {
namespace {

namespace chrono = std::chrono;

/// Beyond the year 9999, and well within the years of <chrono>.
constexpr timestamp farthest_on_calendar = 300'000'000'000'000;
constexpr timestamp mean_month_ms = chrono::milliseconds(chrono::months(1)).count();

/// A day that the month lacks becomes its last, as in SQL.
timestamp add_months(timestamp local, timestamp months) {
  const timestamp in_day = floor_mod(local, day_ms);
  chrono::year_month_day date{chrono::sys_days(chrono::days((local - in_day) / day_ms))};
  date += chrono::months(months);
  if (!date.ok()) date = date.year() / date.month() / chrono::last;
  return chrono::sys_days(date).time_since_epoch().count() * day_ms + in_day;
}

/// The first of `guess` plus a multiple of `step` at which `holds`, which then holds at all later ones.
timestamp first_where(timestamp guess, timestamp step, const auto& holds) {
  timestamp low = guess;
  timestamp high = guess + step;
  for (timestamp stride = step; holds(low); stride *= 2) high = std::exchange(low, low - stride);
  for (timestamp stride = step; !holds(high); stride *= 2) low = std::exchange(high, high + stride);
  while (high - low > step) {
    const timestamp middle = low + (high - low) / step / 2 * step;
    (holds(middle) ? high : low) = middle;
  }
  return high;
}

}  // namespace

window_grid::window_grid(const window_rule& rule)
    : rule_(rule), is_even_(rule.zone.empty() && !rule.size_in_months && !rule.every_in_months) {
  if (!rule.zone.empty()) zone_.emplace(rule.zone);
}

void window_grid::find_stretch(timestamp time) {
  if (!is_even_ && (time < -farthest_on_calendar || time > farthest_on_calendar))
    throw record_error(std::to_string(time) + " milliseconds since 1970 is not in the years 0 to 9999");
  const window_id last = last_starting_by(time);
  if (!rule_.slides()) {
    const timestamp until = end(last);
    latest_ = {start(last), until, {last, last}, until};
    return;
  }
  const window_id first = first_ending_after(time);
  const timestamp first_end = end(first);
  latest_ = {std::max(start(last), end(first - rule_.every)),
             std::min(start(next(last)), first_end),
             {first, last},
             first_end};
}

window_id window_grid::last_starting_by(timestamp time) const {
  const window_id guess = starting_near(time);
  if (is_even_) return guess;
  return first_where(guess, rule_.every, [&](window_id window) { return start(window) > time; }) -
         rule_.every;
}

window_id window_grid::first_ending_after(timestamp time) const {
  const window_id guess = starting_near(time - rule_.size * (rule_.size_in_months ? mean_month_ms : 1));
  if (is_even_) return next(guess);
  return first_where(guess, rule_.every, [&](window_id window) { return end(window) > time; });
}

window_id window_grid::starting_near(timestamp time) const {
  timestamp local = time + lead_at(time);
  if (rule_.every_in_months) local = (local - rule_.offset_in_month) / mean_month_ms;
  return local - floor_mod(local - rule_.offset, rule_.every);
}

timestamp window_grid::local_start(window_id window) const {
  return rule_.every_in_months ? add_months(0, window) + rule_.offset_in_month : window;
}

timestamp window_grid::local_end(window_id window) const {
  if (!rule_.size_in_months) return local_start(window) + rule_.size;
  return rule_.every_in_months ? local_start(window + rule_.size) : add_months(window, rule_.size);
}

timestamp window_grid::lead_at(timestamp time) const {
  if (!zone_) return 0;
  const chrono::milliseconds lead =
      zone_->offset_at(chrono::floor<chrono::seconds>(chrono::milliseconds(time))).east;
  // Without whole multiples of `every`, a change of clocks by one of them changes nothing.
  return rule_.keeps_length ? -floor_mod(-lead.count(), rule_.every) : lead.count();
}

// No zone is a day from UTC, or changes its clocks twice in two days.
timestamp window_grid::instant(timestamp local) const {
  const timestamp before = lead_at(local - day_ms);
  const timestamp after = lead_at(local - before);
  if (after == before || lead_at(local - after) == after) return local - after;
  return first_where(local - after, 1, [&](timestamp time) { return lead_at(time) == after; });
}

}  // namespace meander::aggregate
