#include "actors/stream/task/vector_clock.hpp"

#include <algorithm>

namespace meander {

void input_set::add(const input_range& some) {
  if (some.rows.size() == 0) return;
  auto& ranges = steps_[some.step];
  auto [first, end] = some.rows;
  auto next = ranges.upper_bound(first);
  if (next != ranges.begin() && std::prev(next)->second >= first) --next;
  for (; next != ranges.end() && next->first <= end; next = ranges.erase(next)) {
    first = std::min(first, next->first);
    end = std::max(end, next->second);
  }
  ranges[first] = end;
}

void input_set::add(const input_set& other) {
  for (const auto& [step, ranges] : other.steps_) {
    for (const auto& [first, end] : ranges) add({step, {first, end}});
  }
}

void input_set::remove(const input_range& some) {
  if (some.rows.size() == 0) return;
  // Once they are in, the rows lie within one range.
  add(some);
  auto& ranges = steps_[some.step];
  const auto around = ranges.extract(std::prev(ranges.upper_bound(some.rows.first)));
  if (around.key() < some.rows.first) ranges[around.key()] = some.rows.first;
  if (some.rows.end < around.mapped()) ranges[some.rows.end] = around.mapped();
  if (ranges.empty()) steps_.erase(some.step);
}

void input_set::remove(const input_set& other) {
  for (const auto& [step, ranges] : other.steps_) {
    for (const auto& [first, end] : ranges) remove({step, {first, end}});
  }
}

std::uint64_t input_set::size() const {
  std::uint64_t count = 0;
  for (const auto& [step, ranges] : steps_) {
    for (const auto& [first, end] : ranges) count += end - first;
  }
  return count;
}

std::optional<input_range> input_set::front() const {
  if (empty()) return std::nullopt;
  const auto& [step, ranges] = *steps_.begin();
  return input_range{step, {ranges.begin()->first, ranges.begin()->second}};
}

input_set input_set::between(step_number first, step_number last) const {
  input_set some;
  some.steps_.insert(steps_.lower_bound(first), steps_.upper_bound(last));
  return some;
}

}  // namespace meander
