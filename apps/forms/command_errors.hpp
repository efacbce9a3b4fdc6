#pragma once

// How a command ends.

#include <stdexcept>
#include <utility>

#include "storage/base/result.hpp"

namespace meander {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;

/// Ends a command with `exit_failed`.
class command_failed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Ends a command with `exit_usage`, as a `job_error` does.
class usage_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The value, or else a `command_failed`.
template <class T>
T need(result<T> outcome) {
  if (!outcome) throw command_failed(outcome.error().message);
  return std::move(*outcome);
}

/// The same where `invalid` means that the user wrote something wrong.
template <class T>
T need_valid(result<T> outcome) {
  if (!outcome && outcome.error().what == failure::kind::invalid) throw usage_error(outcome.error().message);
  return need(std::move(outcome));
}

}  // namespace meander
