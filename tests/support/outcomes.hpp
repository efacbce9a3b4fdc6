#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include "storage/base/result.hpp"

namespace meander {

/// The value of a call that the test relies on. A failure ends the test with its message.
template <class T>
T must(result<T> outcome) {
  if (!outcome) throw std::runtime_error(outcome.error().message);
  return std::move(*outcome);
}

template <class T>
testing::AssertionResult fails(const result<T>& outcome, failure::kind what, const std::string& saying = "") {
  if (outcome) return testing::AssertionFailure() << "it succeeded";
  const auto& cause = outcome.error();
  if (cause.what == what && cause.message.find(saying) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "kind " << static_cast<int>(cause.what) << ": " << cause.message;
}

/// Polls `condition` until it holds, or until a time that only a fault would take.
bool comes_true(const auto& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

}  // namespace meander
