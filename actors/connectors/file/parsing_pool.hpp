#pragma once

// The threads that help all of a process's file sources to parse. They start at the first use.

#include <cstddef>
#include <functional>

namespace meander {

/// One for each core but the reader's own, and at most seven.
std::size_t parsing_threads();

/// `work` must not block or throw. Without threads it is dropped, so whoever needs it must be able to do it.
void offer_to_parsing_pool(std::function<void()> work);

}  // namespace meander
