#pragma once

// Checking what an error says.

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include <meander/error.hpp>

namespace meander::test {

/// The message of what `action` throws.
template <class Error = fatal_error>
std::string error_of(const auto& action) {
  try {
    action();
  } catch (const Error& thrown) {
    return thrown.what();
  }
  return "nothing was thrown";
}

inline testing::AssertionResult mentions(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << part << "' is not in: " << text;
}

inline testing::AssertionResult begins(const std::string& text, std::string_view start) {
  if (text.starts_with(start)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << start << "' is not the start of: " << text;
}

}  // namespace meander::test
