#pragma once

#include <functional>

#include "storage/base/clock.hpp"

namespace meander {

/// Runs an action after a delay, never at once; actions due at the same time run in the order given.
using schedule_function = std::function<void(duration delay, std::function<void()> action)>;

}  // namespace meander
