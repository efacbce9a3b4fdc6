#pragma once

// What an operator takes and gives: one operand's values for some rows.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>

#include <boost/endian/conversion.hpp>

#include <meander/value.hpp>

namespace meander::kernels {

/// So few that an expression's vectors stay in the first-level cache.
inline constexpr std::size_t vector_rows = 1024;

/// A condition's result. In this order, AND is the lesser of two and OR the greater.
using truth = std::uint8_t;
inline constexpr truth no = 0;
inline constexpr truth unknown = 1;
inline constexpr truth yes = 2;

/// Requires a boolean or NULL.
inline truth truth_of(value condition) {
  return condition.is_null() ? unknown : condition.as_boolean() ? yes : no;
}

inline value value_of(truth condition) {
  return condition == unknown ? value{} : value::boolean(condition == yes);
}

struct buffer {
  alignas(64) std::byte bytes[vector_rows * sizeof(value)];
};

/// Each thread keeps a few buffers, and hands out first the one that it used last.
buffer* take_buffer();
struct return_buffer {
  void operator()(buffer* used) const;
};

struct vector {
  /// A constant has one value for all rows, and so serves for a single record too. Integers and reals have
  /// no nulls.
  enum class kind : std::uint8_t { constant, integer, real, truth, variant };

  kind type = kind::constant;
  value constant;
  const void* data = nullptr;
  /// No integer lies outside these. They mostly prove that a loop need not check for overflow.
  std::int64_t least = INT64_MIN;
  std::int64_t most = INT64_MAX;
  /// Null for a view.
  std::unique_ptr<buffer, return_buffer> owner;

  /// With cells that are yet to be written.
  static vector blank(kind type) {
    buffer* const taken = take_buffer();
    return {.type = type, .data = taken->bytes, .owner{taken, {}}};
  }
  vector view() const { return {type, constant, data, least, most}; }

  bool is_constant() const { return type == kind::constant; }
  template <class Cell>
  const Cell* cells() const {
    return static_cast<const Cell*>(data);
  }
  /// Requires an owner.
  template <class Cell>
  Cell* own_cells() {
    return reinterpret_cast<Cell*>(owner->bytes);
  }

  [[gnu::always_inline]] value operator[](std::size_t row) const {
    if (type == kind::constant) return constant;
    if (type == kind::variant) return cells<value>()[row];
    if (type == kind::integer) return value::integer(cells<std::int64_t>()[row]);
    return type == kind::real ? value::real(cells<double>()[row]) : value_of(cells<truth>()[row]);
  }
};

// A *condition* is a vector of truths, or a constant that is a boolean or NULL. As a *selection*, it stands
// for the rows where it is true.

inline bool selects_any(const vector& selection, std::size_t size) {
  return selection.is_constant() ? truth_of(selection.constant) == yes
                                 : std::memchr(selection.data, yes, size) != nullptr;
}

/// One bit for each of the 64 rows from `first`, which is a multiple of 64.
inline std::uint64_t selected_bits(const vector& selection, std::size_t first, std::size_t size) {
  const std::uint64_t existing = UINT64_MAX >> (64 - std::min<std::size_t>(size - first, 64));
  if (selection.is_constant()) return truth_of(selection.constant) == yes ? existing : 0;
  std::uint64_t bits = 0;
#pragma GCC unroll 8
  for (std::size_t offset = 0; offset < 64; offset += 8) {
    const std::uint64_t eight = boost::endian::load_little_u64(selection.cells<truth>() + first + offset);
    // The product gathers the lowest bit of each byte in its highest byte.
    bits |= ((eight >> 1 & 0x0101010101010101) * 0x0102040810204080 >> 56) << offset;
  }
  return bits & existing;
}

/// Which rows are selected is often as good as random, so this has no branch on each.
void for_each_selected(const vector& selection, std::size_t size, const auto& visit) {
  for (std::size_t first = 0; first < size; first += 64) {
    for (std::uint64_t bits = selected_bits(selection, first, size); bits != 0; bits &= bits - 1)
      visit(first + std::countr_zero(bits));
  }
}

}  // namespace meander::kernels
