#pragma once

#include <algorithm>
#include <cstdint>

namespace meander::test {

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

/// How many seeds to run, given how many an optimised build has time for.
constexpr std::uint64_t seed_count(std::uint64_t optimised) {
  return is_sanitized ? std::max<std::uint64_t>(optimised / 20, 2) : optimised;
}

}  // namespace meander::test
