#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include <meander/blueprint.hpp>

#include "actors/engine/vector/batch.hpp"

namespace meander {

/// One of the equal ranges into which a component's key groups are cut.
struct share {
  std::uint16_t part = 0;
  std::uint16_t parts = 1;

  group_range groups() const;
  auto operator<=>(const share&) const = default;
  void serialize(auto& archive) { archive(part, parts); }
};

/// Each row's key group, for a component of this design that takes the batch as that input. Fills in
/// `key_summary` if the component makes one: see <meander/detail/key_summary.hpp>.
std::vector<key_group> key_groups(const batch& whole, const blueprint& consumer, std::uint16_t input,
                                  std::string* key_summary = nullptr);

/// The batch cut into `parts` shares, for a component of this design that takes it as that input.
std::vector<batch> partition(const batch& whole, const blueprint& consumer, std::uint16_t parts,
                             std::uint16_t input = 0, std::string* key_summary = nullptr);

}  // namespace meander
