#pragma once

#include <cstdint>
#include <string_view>

namespace meander {

/// XXH3, 64 bits. Part of the stored formats: the same on every machine and in every release.
std::uint64_t checksum(std::string_view bytes, std::uint64_t seed = 0);

}  // namespace meander
