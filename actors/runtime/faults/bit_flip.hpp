#pragma once

#include <cstdint>
#include <string>

#include "storage/kv/database.hpp"

namespace meander {

/// Flips one bit of a log entry or a checkpoint's segment where it lies in the files of `data`, which is open
/// in `folder`. Says what it hit. Fails with `missing` if nothing of the kind is stored.
result<std::string> flip_stored_bit(database& data, disk& files, const std::string& folder,
                                    std::uint64_t seed);

}  // namespace meander
