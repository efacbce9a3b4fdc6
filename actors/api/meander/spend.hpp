#pragma once

#include <chrono>

namespace meander {

/// Stands for work in a test or a benchmark. On a real node it keeps the processor busy for that long. In the
/// simulator, where code otherwise takes no time, that much simulated time passes for the calling task.
void spend(std::chrono::microseconds work);

namespace detail {

/// Where this thread's simulator adds up what is spent. Null outside a simulation.
std::chrono::microseconds*& simulated_spending();

}  // namespace detail
}  // namespace meander
