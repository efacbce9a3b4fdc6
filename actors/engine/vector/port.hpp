#pragma once

#include <cstddef>
#include <cstdint>

namespace meander {

/// Every component has three output streams. The last two carry dead letters, as tables.
enum class port : std::uint8_t { main, rejected, late };
inline constexpr std::size_t port_count = 3;

}  // namespace meander
