#pragma once

// The aggregate functions. To add one, add a row to the table in functions.cpp.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <meander/value.hpp>

namespace meander::aggregate {

struct tally;

/// What one function remembers of one key's values. Cheap to copy, which is how a rejected row is undone.
/// An accumulator and its copies belong to one thread at a time.
class accumulator {
 public:
  /// How many values it has taken.
  std::int64_t count = 0;

  accumulator() = default;
  accumulator(const accumulator& other) : count(other.count), held_(other.held_) {
    if (held_.is_view()) ++more()->holders;
  }
  accumulator(accumulator&& other) noexcept : count(other.count), held_(std::exchange(other.held_, {})) {}
  accumulator& operator=(accumulator other) noexcept {
    count = other.count;
    std::swap(held_, other.held_);
    return *this;
  }
  ~accumulator() {
    if (held_.is_view()) release();
  }

  value held() const { return held_; }
  /// Takes anything but an array or an object, and copies text. A function that needs more than one
  /// value can hold it as bytes.
  void hold(value content) {
    if (content.is_view()) return hold_view(content, nullptr);
    if (held_.is_view()) release();
    held_ = content;
  }
  /// For one that holds no view, and is to hold an integer or a float.
  void replace_number(value number) { held_ = number; }
  /// As hold(), beside a tally that all copies share. See tally.hpp.
  void hold(std::string_view bytes, std::shared_ptr<tally> shared) {
    hold_view(value::text(bytes), std::move(shared));
  }
  std::shared_ptr<tally> tallied() const { return held_.is_view() ? more()->tallied : nullptr; }

 private:
  /// Lies just before the text of a held view, so an accumulator needs no pointer of its own.
  struct view_header {
    std::size_t holders = 1;
    std::shared_ptr<tally> tallied;
  };

  view_header* more() const {
    return reinterpret_cast<view_header*>(const_cast<char*>(held_.as_text().data())) - 1;
  }
  void hold_view(value content, std::shared_ptr<tally> shared);
  void release();

  value held_;
};

/// What a function does with integers or floats, if that is simple enough for `calculator` to do inline.
enum class shortcut : std::uint8_t { none, count, sum, average, least, greatest };

/// `add`, `merge` and `result` throw `record_error`.
struct function {
  std::string_view name;
  /// Never sees NULL. The caller counts the value afterwards.
  void (*add)(accumulator& into, value next);
  /// Joins two sessions, of which `later` has taken a value. The caller adds up the counts afterwards.
  void (*merge)(accumulator& into, const accumulator& later);
  /// May point into the accumulator or `memory`.
  value (*result)(const accumulator& of, double fraction, arena& memory);
  aggregate::shortcut shortcut = aggregate::shortcut::none;
  /// Whether it has a second argument, a constant from 0 to 1.
  bool takes_fraction = false;
};

/// For `add`: these throw `record_error`, which names the function.
void require_scalar(value next, const char* name);
double finite_number(value next, const char* name);

std::vector<std::string> function_names();
/// A call with DISTINCT has a name such as "count distinct". Null if there is no such function.
const function* function_named(std::string_view name);
/// The function as it is for task_context::rounds_numbers.
const function* with_rounding(const function* exact);

}  // namespace meander::aggregate
