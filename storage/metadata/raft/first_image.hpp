#pragma once

#include <cstdint>

#include "storage/metadata/raft/raft_log.hpp"
#include "storage/metadata/store_state.hpp"

namespace meander {

/// The log of a group whose only server is `node`, and which holds `state`.
raft_image first_image(std::uint64_t cluster, std::uint64_t node, const store_state& state);

/// If the database holds that cluster's store as version 0.1.0 kept it, in the first node alone and a key at
/// a time, turns it into a Raft group of one with the same keys and revisions. `also` is written with it.
result<> migrate_unreplicated_store(database& data, std::uint64_t cluster, std::uint64_t node,
                                    write_batch also);

}  // namespace meander
