#include "progress.hpp"

#include <algorithm>
#include <string>

namespace meander::flood {
namespace {

/// Parts save one after another, so saves alternate between two slots: one of them stays whole meanwhile.
constexpr std::uint32_t save_slots = 2;

std::string save_name(std::uint32_t slot, std::size_t first_row) {
  return "slot " + std::to_string(slot) + " from row " + std::to_string(first_row);
}

std::optional<progress> whole_in_slot(const partial_results& saved, std::uint32_t slot,
                                      std::size_t system_size) {
  auto whole = saved.find<progress>(save_name(slot, 0));
  while (whole && whole->x.size() < system_size) {
    const auto next = saved.find<progress>(save_name(slot, whole->x.size()));
    if (!next || next->steps_done != whole->steps_done) return std::nullopt;
    whole->x.insert(whole->x.end(), next->x.begin(), next->x.end());
  }
  return whole;
}

}  // namespace

std::uint32_t steps_between_saves(std::size_t system_size) {
  return static_cast<std::uint32_t>(std::clamp<std::size_t>((std::size_t{1} << 22) / system_size, 8, 1024));
}

void save_if_due(const partial_results& saved, std::size_t system_size, std::uint32_t steps_done,
                 std::size_t first_row, std::span<const double> x) {
  const std::uint32_t interval = steps_between_saves(system_size);
  if (steps_done % interval != 0) return;
  saved.save(save_name(steps_done / interval % save_slots, first_row),
             progress{steps_done, {x.begin(), x.end()}});
}

std::optional<progress> find_progress(const partial_results& saved, std::size_t system_size,
                                      std::uint32_t steps) {
  std::optional<progress> latest;
  for (std::uint32_t slot = 0; slot < save_slots; ++slot) {
    auto found = whole_in_slot(saved, slot, system_size);
    if (found && found->steps_done < steps && (!latest || found->steps_done > latest->steps_done))
      latest = std::move(found);
  }
  return latest;
}

}  // namespace meander::flood
