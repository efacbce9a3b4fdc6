#pragma once

#include <meander/finite.hpp>

#include "actors/engine/operators/join/pairing.hpp"

namespace meander::joining {

/// For the scan of one input of a join (see <meander/finite.hpp>): puts out each value that the input may
/// give to the wanted field, whatever the partner. What depends on two fields may need both inputs.
scan_stage join_stand_in(const pairing_rule& rule, timestamp within, shape wanted);

}  // namespace meander::joining
