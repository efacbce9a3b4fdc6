#include "storage/base/checksum.hpp"

// Keys are hashed with this too, and for a few bytes a call into the shared library costs as much as the
// hash.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace meander {

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace meander
