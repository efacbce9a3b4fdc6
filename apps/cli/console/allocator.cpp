#include "apps/cli/console/allocator.hpp"

#include <jemalloc/jemalloc.h>
#include <sys/types.h>

#include <cstdlib>
#include <string>

// Tests and sanitized builds link this file without jemalloc.
#pragma weak mallctl

namespace meander {

void return_memory_promptly() {
  if (&mallctl == nullptr || std::getenv("MALLOC_CONF") != nullptr) return;
  ssize_t decay_ms = 1000;
  const auto set = [&](const std::string& arenas) {
    mallctl((arenas + ".dirty_decay_ms").c_str(), nullptr, nullptr, &decay_ms, sizeof decay_ms);
  };
  unsigned count = 0;
  std::size_t size = sizeof count;
  mallctl("arenas.narenas", &count, &size, nullptr, 0);
  // An arena that is not in use yet refuses, and takes the default later.
  set("arenas");
  for (unsigned arena = 0; arena < count; ++arena) set("arena." + std::to_string(arena));
}

}  // namespace meander
