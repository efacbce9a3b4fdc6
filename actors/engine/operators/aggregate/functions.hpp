#pragma once

// The aggregate functions. To add one, add a row to the table in functions.cpp.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <meander/value.hpp>

namespace meander::aggregate {

struct tally;

/// What one function remembers of one key's values. Cheap to copy, which is how a rejected row is undone.
class accumulator {
 public:
  /// How many values it has taken.
  std::int64_t count = 0;

  value held() const { return held_; }
  /// Takes anything but an array or an object, and copies text. A function that needs more than one
  /// value can hold it as bytes.
  void hold(value content) {
    if (content.is_view()) {
      hold(content.as_text(), nullptr);
      held_ = content.moved_to(more_->text.data());
    } else {
      more_ = nullptr;
      held_ = content;
    }
  }
  /// For one that holds an integer or a float, and is to hold another.
  void replace_number(value number) { held_ = number; }
  /// As hold(), beside a tally that all copies share. See tally.hpp.
  void hold(std::string_view bytes, std::shared_ptr<tally> shared) {
    more_ = std::make_shared<const more>(more{std::string(bytes), std::move(shared)});
    held_ = value::text(more_->text);
  }
  std::shared_ptr<tally> tallied() const { return more_ ? more_->tallied : nullptr; }

 private:
  struct more {
    std::string text;
    std::shared_ptr<tally> tallied;
  };

  value held_;
  std::shared_ptr<const more> more_;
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
