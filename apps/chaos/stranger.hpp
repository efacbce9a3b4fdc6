#pragma once

#include <stop_token>
#include <string>

#include "actors/runtime/faults/fault.hpp"
#include "apps/setup/node_flags.hpp"

namespace meander {

/// Runs a stranger in place of the node that `setup` describes, which has ended and was reached at `address`.
/// It has a data folder of its own and serves no HTTP. Returns when its time is over or it gives up.
void play_stranger(const fault& strike, node_setup setup, const std::string& address,
                   const installed_types& types, const std::stop_token& interrupt);

}  // namespace meander
