#pragma once

// A time zone's offsets, from the system's tables and, beyond their last entry, from the zone's rule.

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include <meander/step.hpp>

namespace meander {

/// Safe to use from several threads.
class zone_rules {
 public:
  /// "Europe/Rome", "UTC" or "+01:00". Throws `record_error` for anything else.
  explicit zone_rules(std::string_view name);

  /// The two differ only in an hour that a change of clocks repeats.
  struct instants {
    timestamp earlier = 0;
    timestamp later = 0;
  };
  /// When the zone's clocks show `local`. An hour that they skip has the offset from before the change.
  instants when_clocks_show(timestamp local) const;

  struct offset {
    std::chrono::seconds east{0};
    /// Lives as long as the rules.
    const char* abbreviation = "";
  };
  offset offset_at(std::chrono::seconds since_1970) const;

 private:
  struct named_zone;

  std::string name_;
  std::shared_ptr<const named_zone> named_;  ///< Null for a fixed offset.
  std::chrono::minutes fixed_east_{0};
};

}  // namespace meander
