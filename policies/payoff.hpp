#pragma once

// When a change is worth its cost, and the options that bear on that.

#include <chrono>

#include <meander/blueprint.hpp>

namespace meander::policies {

option_help horizon_help();
/// Throws `option_error` for a horizon within which nothing could pay off.
void check_horizon(std::chrono::milliseconds horizon);

/// Throws `option_error` for a window that a policy's minute of readings could never fill.
void check_window(std::chrono::milliseconds window);

/// Whether going from one speed to another is beyond doubt a gain, and saves more than `cost_seconds` in
/// `horizon`.
bool pays_off(double before, double after, double cost_seconds, std::chrono::milliseconds horizon);

}  // namespace meander::policies
