#pragma once

#include <cstdint>
#include <span>

#include "actors/engine/vector/batch.hpp"

namespace meander {

/// The origin of whatever `of` puts out in a component's step. `input` may be null if the step has no rows.
std::uint64_t origin_of(cause of, std::uint16_t component, const lineage* input,
                        std::span<const step_output::timer> timers);

/// The lineage of records that a component put out for these causes, which must not fall.
lineage descend(std::span<const cause> causes, std::uint16_t component, const lineage* input,
                const step_input& in, std::span<const step_output::timer> timers);

/// The batch as it comes back round a cycle to `component`. Its paths are closed at both ends, so that no
/// fork of the next round can change their order: among themselves, or against a new record of the same
/// lineage, such as that of a timer that has fired again.
batch come_round(const batch& fed_back, std::uint16_t component);

}  // namespace meander
