#pragma once

// One operand's results for a block of rows. While all are integers, or all are booleans, they are kept as
// bare numbers, so that a loop over them tests no types and moves half the bytes.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <meander/expression.hpp>

namespace meander {

class column {
 public:
  /// Holds nothing until it is filled.
  explicit column(std::size_t size) : size_(size) {}

  std::size_t size() const { return size_; }
  bool is_bare(value::kind type) const { return !values_ && bare_kind_ == type; }
  bool is_bare_like(const column& other) const { return !other.values_ && is_bare(other.bare_kind_); }

  /// Mean nothing unless is_bare().
  std::span<std::int64_t> numbers() { return {numbers_.data(), size_}; }
  /// From now on it holds integers or booleans. The numbers stay as they are.
  std::span<std::int64_t> make_bare(value::kind type) {
    values_.reset();
    bare_kind_ = type;
    return numbers();
  }

  /// From now on it holds values of any kind, which at first equal what it held.
  std::span<value> box() {
    if (!values_) box_numbers(values_.emplace().data(), 1);
    return {values_->data(), size_};
  }
  /// The same, but they are all null.
  std::span<value> make_boxed() { return {values_.emplace().data(), size_}; }

  /// Sets every `stride`th of `out`.
  void copy_to(value* out, std::size_t stride) const {
    if (!values_) return box_numbers(out, stride);
    for (std::size_t row = 0; row < size_; ++row) out[row * stride] = (*values_)[row];
  }

 private:
  void box_numbers(value* out, std::size_t stride) const {
    const std::span numbers(numbers_.data(), size_);
    if (bare_kind_ == value::kind::integer) {
      for (std::size_t row = 0; row < numbers.size(); ++row) out[row * stride] = value::integer(numbers[row]);
    } else {
      for (std::size_t row = 0; row < numbers.size(); ++row)
        out[row * stride] = value::boolean(numbers[row] != 0);
    }
  }

  std::size_t size_;
  value::kind bare_kind_ = value::kind::integer;
  std::array<std::int64_t, evaluator::block_rows> numbers_;
  std::optional<std::array<value, evaluator::block_rows>> values_;
};

}  // namespace meander
