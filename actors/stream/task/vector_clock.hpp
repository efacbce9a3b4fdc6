#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>

#include "actors/stream/step_work.hpp"

namespace meander {

/// Names a record among all that a module ever takes in, the same in every replay.
struct input_id {
  step_number step = 0;
  std::uint32_t row = 0;

  auto operator<=>(const input_id&) const = default;
};

/// Some rows of one step.
struct input_range {
  step_number step = 0;
  row_range rows;

  input_id first() const { return {step, rows.first}; }
  bool operator==(const input_range&) const = default;
};

/// A set of records, kept as ranges.
class input_set {
 public:
  void add(const input_range& some);
  void remove(const input_range& some);
  void add(const input_set& other);
  void remove(const input_set& other);

  bool empty() const { return steps_.empty(); }
  std::uint64_t size() const;
  /// The earliest range, as long as it can be.
  std::optional<input_range> front() const;
  /// What it has of the steps from `first` to `last`.
  input_set between(step_number first, step_number last) const;

  bool operator==(const input_set&) const = default;
  void serialize(auto& archive) { archive(steps_); }

 private:
  /// From each range's first row to its end. No ranges touch, and no step is empty.
  std::map<step_number, std::map<std::uint32_t, std::uint32_t>> steps_;
};

/// Which records have a result. Nearly all do, so it is kept as those that do not.
struct vector_clock {
  input_set missing;
  /// Those of them that had one before a weak rollback.
  input_set repeats;

  /// The record after the maximum contiguous id: the first that has no result.
  std::optional<input_id> first_gap() const {
    const auto gap = missing.front();
    return gap ? std::optional(gap->first()) : std::nullopt;
  }
  bool is_whole_through(step_number step) const { return missing.empty() || first_gap()->step > step; }
  vector_clock between(step_number first, step_number last) const {
    return {missing.between(first, last), repeats.between(first, last)};
  }

  void serialize(auto& archive) { archive(missing, repeats); }
};

}  // namespace meander
