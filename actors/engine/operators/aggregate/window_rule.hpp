#pragma once

#include <cstdint>
#include <string>

#include <meander/options.hpp>
#include <meander/step.hpp>

namespace meander::aggregate {

/// The `window` option. Lengths are in milliseconds.
struct window_rule {
  enum class kind : std::uint8_t { running, all, fixed, session };

  kind type = kind::running;
  /// A fixed window's length, or a session's gap.
  timestamp size = 0;
  timestamp every = 0;
  /// Below `every`, and not negative.
  timestamp offset = 0;

  static window_rule from(const options& option);

  bool needs_time() const { return type == kind::fixed || type == kind::session; }
  /// The start of the last fixed window that holds `time`.
  timestamp last_start(timestamp time) const {
    const timestamp past = (time - offset) % every;
    return time - (past < 0 ? past + every : past);
  }
  /// The same for rules that mean the same.
  std::string describe() const;
};

}  // namespace meander::aggregate
