#pragma once

// Where fixed windows begin and end.
//
// A window is known by its start on the calendar: in milliseconds as the zone's clocks show them, or in
// months since 1970. So the next is always `every` further. A bound is the instant at which the clocks first
// reach it. Bounds never fall from one window to the next, but where clocks jump they may be equal.

#include <compare>
#include <optional>

#include <meander/zone_rules.hpp>

#include "actors/engine/operators/aggregate/window_rule.hpp"

namespace meander::aggregate {

using window_id = timestamp;

/// Includes both.
struct window_range {
  window_id first = 0;
  window_id last = 0;

  auto operator<=>(const window_range&) const = default;
};

class window_grid {
 public:
  /// The times in [from, until), which are all in the same windows. Of tumbling windows, it is one window.
  struct stretch {
    timestamp from = 0;
    timestamp until = 0;
    window_range windows;
    timestamp first_end = 0;
  };

  explicit window_grid(const window_rule& rule);

  /// Lasts until the next call. Throws `record_error` for a time that no calendar has.
  const stretch& around(timestamp time) {
    if (time < latest_.from || time >= latest_.until) find_stretch(time);
    return latest_;
  }
  window_id first_ending_after(timestamp time) const;
  window_id next(window_id window) const { return window + rule_.every; }
  timestamp start(window_id window) const { return is_even_ ? window : instant(local_start(window)); }
  timestamp end(window_id window) const {
    return is_even_ ? window + rule_.size : instant(local_end(window));
  }

 private:
  void find_stretch(timestamp time);
  window_id last_starting_by(timestamp time) const;
  /// Exactly the last to start by then if `is_even_`.
  window_id starting_near(timestamp time) const;
  timestamp local_start(window_id window) const;
  timestamp local_end(window_id window) const;
  /// How far the clocks are ahead of UTC.
  timestamp lead_at(timestamp time) const;
  /// When the clocks first show `local`, or jump past it.
  timestamp instant(timestamp local) const;

  window_rule rule_;
  std::optional<zone_rules> zone_;
  /// With neither a zone nor months, all windows are equally long.
  bool is_even_;
  stretch latest_;
};

}  // namespace meander::aggregate
