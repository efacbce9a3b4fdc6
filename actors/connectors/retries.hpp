#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include <meander/blueprint.hpp>

namespace meander::endpoints {

/// A failure that may well be gone at the next attempt.
class transient_failure : public std::runtime_error {
 public:
  explicit transient_failure(const std::string& cause, std::chrono::milliseconds least_pause = {})
      : std::runtime_error(cause), least_pause_(least_pause) {}

  /// What the other side asked for.
  std::chrono::milliseconds least_pause() const { return least_pause_; }

 private:
  std::chrono::milliseconds least_pause_;
};

struct retry_rule {
  std::int64_t retries = 10;
  std::chrono::milliseconds backoff{200};
  /// How long one attempt waits for the other side.
  std::chrono::milliseconds timeout{30'000};

  static std::vector<option_help> help();
  static retry_rule from(const options& component);

  /// Calls `attempt` until it throws no `transient_failure`. Throws `unavailable` after the last retry, or on
  /// a stop.
  void persist(const std::stop_token& stop, const std::function<void()>& attempt) const;
};

}  // namespace meander::endpoints
