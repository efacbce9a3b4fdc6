#pragma once

#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include <meander/event_bus.hpp>

#include "actors/broker/overlay/events.hpp"

namespace meander {

/// Takes a subscription's notices apart into single events, and knows the cursor after each.
class notice_reader {
 public:
  /// The subscription's start, a gap, or an event. Text is valid until the next add().
  using item = std::variant<notice::subscribed, missed_events, std::string_view>;

  /// Requires that next() has run dry.
  void add(std::vector<subscriber_notice> notices);
  std::optional<item> next();
  const event_cursor& cursor() const { return cursor_; }

 private:
  std::vector<subscriber_notice> notices_;
  std::size_t notice_ = 0;
  std::size_t row_ = 0;
  event_cursor cursor_;
};

}  // namespace meander
