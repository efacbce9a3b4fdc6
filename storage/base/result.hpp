#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace meander {

/// An expected failure. The kind tells the caller what to do; the message names the cause for a person.
struct failure {
  enum class kind : std::uint8_t {
    unavailable,  ///< May pass by itself: a full disk, an unreachable server.
    damaged,      ///< Stored or received bytes are not what was written.
    missing,
    conflict,  ///< Someone else was first: a lock, a test-and-set, a newer epoch.
    invalid,   ///< The request can never succeed.
  };

  kind what = kind::invalid;
  std::string message;

  bool operator==(const failure&) const = default;
  void serialize(auto& archive) { archive(what, message); }
};

[[noreturn]] void broken_invariant(const char* claim, const char* file, int line);

/// Ends the process, in release builds too: going on could corrupt stored state.
inline void invariant(bool holds, const char* claim, const char* file = __builtin_FILE(),
                      int line = __builtin_LINE()) {
  if (!holds) broken_invariant(claim, file, line);
}

/// A value, or the failure that prevented it.
template <class T = std::monostate>
class [[nodiscard]] result {
 public:
  result() = default;
  result(T value) : outcome_(std::in_place_index<0>, std::move(value)) {}
  result(failure cause) : outcome_(std::in_place_index<1>, std::move(cause)) {}

  explicit operator bool() const { return outcome_.index() == 0; }
  T& operator*() { return std::get<0>(outcome_); }
  const T& operator*() const { return std::get<0>(outcome_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const failure& error() const { return std::get<1>(outcome_); }
  bool failed_as(failure::kind what) const { return !*this && error().what == what; }

 private:
  std::variant<T, failure> outcome_;
};

}  // namespace meander
