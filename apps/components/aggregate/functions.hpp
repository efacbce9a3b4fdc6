#pragma once

// The aggregate functions. To add one, add a row to the table in functions.cpp.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <meander/value.hpp>

namespace meander::aggregate {

/// What one function remembers of one key's values. Cheap to copy, which is how a rejected row is undone.
class accumulator {
 public:
  /// How many values it has taken.
  std::int64_t count = 0;

  value held() const { return held_; }
  /// Takes anything but an array or an object, and copies text. A function that needs more than one
  /// value can hold it as bytes.
  void hold(value content) {
    text_ = content.is_view() ? std::make_shared<const std::string>(content.as_text()) : nullptr;
    held_ = text_ ? value::text(*text_) : content;
  }

 private:
  value held_;
  std::shared_ptr<const std::string> text_;
};

/// `add` and `merge` throw `record_error`.
struct function {
  std::string_view name;
  /// Never sees NULL. The caller counts the value afterwards.
  void (*add)(accumulator& into, value next);
  /// Joins two sessions, of which `later` has taken a value. The caller adds up the counts afterwards.
  void (*merge)(accumulator& into, const accumulator& later);
  /// May point into the accumulator.
  value (*result)(const accumulator& of);
};

std::vector<std::string> function_names();
/// Requires one of function_names().
const function& function_named(std::string_view name);

}  // namespace meander::aggregate
