#pragma once

#include <memory>
#include <vector>

#include <meander/expression.hpp>
#include <meander/operation.hpp>

#include "actors/engine/operators/aggregate/functions.hpp"
#include "actors/engine/operators/aggregate/key_types.hpp"
#include "actors/engine/operators/aggregate/window_rule.hpp"

namespace meander::aggregate {

/// An aggregate's checked options, shared by its tasks.
struct plan {
  struct call {
    const aggregate::function* function;
    expression argument;
    double fraction = 0;
  };

  std::vector<expression> key;
  /// Each task takes a copy.
  key_type_check key_types;
  window_rule window;
  /// Each once, however many of the `results` use it.
  std::vector<call> calls;
  std::vector<expression> results;
  /// What the `results` read: the key, a time window's bounds, then one field for each call.
  shape_ptr group_fields;
  /// The key, a time window's bounds, then one field for each result.
  shape_ptr output_fields;
  /// As in `task_context`.
  bool rounds_numbers = false;
};

std::unique_ptr<operation> make_running(const plan& checked);
std::unique_ptr<operation> make_windowed(const plan& checked, group_range groups);

}  // namespace meander::aggregate
