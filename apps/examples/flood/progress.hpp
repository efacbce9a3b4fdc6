#pragma once

// The partial results of a system that is solved for many steps. Both operations save and accept them.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <meander/parts.hpp>

namespace meander::flood {

/// Some unknowns after this many steps.
struct progress {
  std::uint32_t steps_done = 0;
  std::vector<double> x;

  void serialize(auto& archive, unsigned /*version*/) { archive& steps_done& x; }
};

/// Saving copies the unknowns, so it is due after about 4 million solved rows, within 8 to 1024 steps.
std::uint32_t steps_between_saves(std::size_t system_size);

/// Saves the unknowns from `first_row` on, if a save is due after this many steps.
void save_if_due(const partial_results& saved, std::size_t system_size, std::uint32_t steps_done,
                 std::size_t first_row, std::span<const double> x);

/// The latest step before the last of `steps` for which all unknowns were saved, by any number of workers.
std::optional<progress> find_progress(const partial_results& saved, std::size_t system_size,
                                      std::uint32_t steps);

}  // namespace meander::flood
