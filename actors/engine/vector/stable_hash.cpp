#include <meander/operation.hpp>

#include "storage/base/checksum.hpp"

namespace meander {

std::uint64_t stable_hash(std::string_view bytes, std::uint64_t seed) {
  return checksum(bytes, seed);
}

}  // namespace meander
