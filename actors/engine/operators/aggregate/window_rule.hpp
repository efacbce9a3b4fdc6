#pragma once

#include <cstdint>
#include <string>

#include <meander/options.hpp>
#include <meander/step.hpp>

namespace meander::aggregate {

inline constexpr timestamp day_ms = 86'400'000;

/// From 0 to below `divisor`, also for a negative number.
constexpr timestamp floor_mod(timestamp number, timestamp divisor) {
  const timestamp rest = number % divisor;
  return rest < 0 ? rest + divisor : rest;
}

/// The `window` option. window_grid says where its fixed windows lie.
struct window_rule {
  enum class kind : std::uint8_t { running, all, fixed, session };

  kind type = kind::running;
  /// A fixed window's length, or a session's gap. Lengths are in milliseconds unless they are in months.
  timestamp size = 0;
  timestamp every = 0;
  bool size_in_months = false;
  bool every_in_months = false;
  /// In the unit of `every`, below it, and not negative.
  timestamp offset = 0;
  /// With `every_in_months`: how long after a month's start its window starts.
  timestamp offset_in_month = 0;
  /// Empty for UTC.
  std::string zone;
  /// With a zone: its clocks only align the windows, so an hour that they repeat has windows of its own.
  bool keeps_length = false;

  static window_rule from(const options& option);

  bool needs_time() const { return type == kind::fixed || type == kind::session; }
  bool slides() const { return type == kind::fixed && (size != every || size_in_months != every_in_months); }
  /// The same for rules that mean the same.
  std::string describe() const;
};

}  // namespace meander::aggregate
