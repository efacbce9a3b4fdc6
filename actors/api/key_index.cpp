#include <meander/detail/key_index.hpp>

#include <algorithm>
#include <utility>

namespace meander::detail {

void key_index::push(std::uint64_t hash) {
  if (2 * (marks_.size() + 1) > slots_.size()) resize(2 * slots_.size());
  marks_.emplace_back();
  place({static_cast<std::uint32_t>(hash), static_cast<std::uint32_t>(marks_.size() - 1)});
}

void key_index::remove(std::uint32_t position, std::uint64_t hash, std::uint64_t last_hash) {
  std::size_t gap = slot_of(position, hash);
  slots_[slot_of(static_cast<std::uint32_t>(marks_.size() - 1), last_hash)].position = position;
  marks_[position] = marks_.back();
  marks_.pop_back();

  // Moves back every slot whose probe sequence crosses the gap, so that no tombstones pile up.
  for (std::size_t at = (gap + 1) & mask_; slots_[at].position != none; at = (at + 1) & mask_) {
    if (((at - slots_[at].hash) & mask_) < ((at - gap) & mask_)) continue;
    slots_[gap] = slots_[at];
    gap = at;
  }
  slots_[gap] = {};

  if (slots_.size() > 16 && 8 * marks_.size() < slots_.size()) {
    resize(slots_.size() / 2);
    marks_.shrink_to_fit();
  }
}

std::vector<std::uint32_t> key_index::owe(bool all) {
  std::vector<std::uint32_t> positions;
  for (std::uint32_t position = 0; position < marks_.size(); ++position) {
    if (!all && !marks_[position].changed) continue;
    marks_[position] = {.changed = false, .saved = true, .owed = true};
    positions.push_back(position);
  }
  return positions;
}

bool key_index::has_changes() const {
  return std::ranges::any_of(marks_, &mark::changed);
}

std::size_t key_index::slot_of(std::uint32_t position, std::uint64_t hash) const {
  std::size_t at = hash & mask_;
  while (slots_[at].position != position) at = (at + 1) & mask_;
  return at;
}

void key_index::place(slot added) {
  std::size_t at = added.hash & mask_;
  while (slots_[at].position != none) at = (at + 1) & mask_;
  slots_[at] = added;
}

void key_index::resize(std::size_t slot_count) {
  const std::vector<slot> old = std::exchange(slots_, std::vector<slot>(slot_count));
  mask_ = slot_count - 1;
  for (const slot moved : old) {
    if (moved.position != none) place(moved);
  }
}

}  // namespace meander::detail
