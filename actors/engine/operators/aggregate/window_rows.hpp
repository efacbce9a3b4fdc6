#pragma once

// What goes into a key's windows, and what comes out.

#include <cstddef>
#include <exception>

#include "actors/engine/operators/aggregate/keys.hpp"
#include "actors/engine/operators/aggregate/totals.hpp"

namespace meander::aggregate {

struct arrival {
  std::size_t index;
  timestamp time;
  timestamp watermark;
  real_fields reals;
};

struct closed_window {
  timestamp start = 0;
  /// As in the window's first row.
  real_fields reals = 0;
  /// Lasts until the window is dropped.
  const totals* so_far = nullptr;
  /// A `record_error`, in place of `so_far`.
  std::exception_ptr failure;
};

}  // namespace meander::aggregate
