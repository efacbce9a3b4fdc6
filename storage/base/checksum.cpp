#include "storage/base/checksum.hpp"

// Keys are hashed with this too, and for a few bytes a call into the shared library costs as much as the
// hash.
#define XXH_INLINE_ALL
#include <xxhash.h>

// The library has this where it has that header, which does not go with XXH_INLINE_ALL.
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#define MEANDER_XXH_DISPATCH
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::uint64_t XXH3_64bits_withSeed_dispatch(const void* bytes, std::size_t size,
                                                       std::uint64_t seed);
#endif

namespace meander {

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) {
#ifdef MEANDER_XXH_DISPATCH
  // The same hash, with the widest vectors that the processor has.
  if (bytes.size() >= 1024) return XXH3_64bits_withSeed_dispatch(bytes.data(), bytes.size(), seed);
#endif
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace meander
