#pragma once

// The events and the acknowledgements of the delivery case, which are the same for Meander and for JetStream.

#include <charconv>
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace meander::bench {

inline constexpr std::string_view event_start = "{\"n\":";
inline constexpr std::size_t event_bytes = 100;

inline double now_s() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Publishes numbered events and then one that marks the end. Returns how many came before that.
std::uint64_t publish_until(double end_s, const auto& publish) {
  std::string event;
  std::uint64_t number = 0;
  for (; number % 1024 != 0 || now_s() < end_s; ++number) {
    event.assign(event_start).append(std::to_string(number)).append(",\"text\":\"");
    event.resize(event_bytes - 2, 'x');
    publish(event.append("\"}"));
  }
  publish(event.assign(R"({"last":true})"));
  return number;
}

/// What a subscriber has received.
class receipt {
 public:
  /// Throws unless it is the next event.
  void take(std::string_view event) {
    is_complete_ = !event.starts_with(event_start);
    if (is_complete_) return;
    std::uint64_t number = 0;
    std::from_chars(event.data() + event_start.size(), event.data() + event.size(), number);
    if (number != count_++ || event.size() != event_bytes)
      throw std::runtime_error("an event is out of order");
  }

  /// True ten times a second, and at the end.
  bool should_acknowledge() {
    if (!is_complete_ && now_s() - acknowledged_s_ < 0.1) return false;
    acknowledged_s_ = now_s();
    return true;
  }

  bool is_complete() const { return is_complete_; }
  std::uint64_t count() const { return count_; }

 private:
  std::uint64_t count_ = 0;
  bool is_complete_ = false;
  double acknowledged_s_ = now_s();
};

}  // namespace meander::bench
