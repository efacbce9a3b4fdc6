#pragma once

namespace meander {

/// Gives freed memory back within a second, not over the minute that suits a node (see main.cpp). Steps of
/// varied sizes reuse little of what is kept, so the peak would grow with the input for that minute.
/// Does nothing without jemalloc, or if the user has set MALLOC_CONF.
void return_memory_promptly();

}  // namespace meander
