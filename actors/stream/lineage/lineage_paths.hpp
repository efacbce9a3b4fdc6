#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "actors/engine/vector/batch.hpp"

namespace meander {

/// A place in the order of one step's records. It means the same in every layout. No record comes before the
/// default.
struct lineage_key {
  std::uint64_t origin = 0;
  std::string path;

  auto operator<=>(const lineage_key&) const = default;
  void serialize(auto& archive) { archive(origin, path); }
};

/// The records from `from` on, and before `until`.
batch records_between(const batch& whole, const lineage_key& from, const std::optional<lineage_key>& until);

/// A key after all that stems from what `of` puts out, here and downstream, and before what later causes do.
/// Requires has_strict_order().
lineage_key key_after(cause of, std::uint16_t component, const lineage* input, const step_input& in,
                      std::span<const step_output::timer> timers);

/// Whether each row comes after the one before it, and before the component's timers. Only a cycle or an
/// unordered module can upset that, since they bring together records of different steps.
bool has_strict_order(const lineage& input, std::span<const std::uint16_t> inputs, std::uint16_t component);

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
