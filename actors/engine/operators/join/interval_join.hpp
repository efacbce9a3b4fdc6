#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "actors/engine/operators/aggregate/key_types.hpp"
#include "actors/engine/operators/join/join_key.hpp"
#include "actors/engine/operators/join/pairing.hpp"

namespace meander::joining {

/// A join's checked options.
struct join_plan {
  /// Of the left input, then the right.
  std::array<join_key, 2> keys;
  timestamp within = 0;
  bool keeps_unmatched = false;
  pairing_rule pairing;
  /// In one step.
  std::size_t max_pairs = SIZE_MAX;
  /// Each task takes a copy.
  aggregate::key_type_check key_types{};
};

std::unique_ptr<operation> make_interval_join(const join_plan& checked, const task_context& task);

}  // namespace meander::joining
