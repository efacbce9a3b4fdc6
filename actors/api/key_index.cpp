#include <meander/detail/key_index.hpp>

#include <algorithm>
#include <utility>

namespace meander::detail {
namespace {

constexpr std::size_t fewest_slots = 8;
/// So many are kept, since windows empty and fill again.
constexpr std::size_t kept_slots = 512;

}  // namespace

void key_index::push(std::uint64_t hash) {
  if (2 * (marks_.size() + 1) > slots_.size()) resize(std::max(2 * slots_.size(), fewest_slots));
  marks_.push_back({.hash = static_cast<std::uint32_t>(hash % (1U << mark_hash_bits)), .changed = 1});
  place({static_cast<std::uint32_t>(hash), static_cast<std::uint32_t>(marks_.size() - 1)});
}

void key_index::remove(std::uint32_t position) {
  std::size_t gap = slot_of(position);
  slots_[slot_of(static_cast<std::uint32_t>(marks_.size() - 1))].position = position;
  unchanged_ -= 1U - marks_[position].changed;
  marks_[position] = marks_.back();
  marks_.pop_back();
  // Keys expire in crowds, and the next removal will move this one.
  if (!marks_.empty()) prefetch(marks_.back().hash);

  // Moves back every slot whose probe sequence crosses the gap, so that no tombstones pile up.
  for (std::size_t at = (gap + 1) & mask_; slots_[at].position != none; at = (at + 1) & mask_) {
    if (((at - slots_[at].hash) & mask_) < ((at - gap) & mask_)) continue;
    slots_[gap] = slots_[at];
    gap = at;
  }
  slots_[gap] = {};

  if (slots_.size() > kept_slots && 8 * marks_.size() < slots_.size()) {
    resize(slots_.size() / 2);
    marks_.shrink_to_fit();
  }
}

std::vector<std::uint32_t> key_index::owe(bool all) {
  std::vector<std::uint32_t> positions;
  for (std::uint32_t position = 0; position < marks_.size(); ++position) {
    if (!all && marks_[position].changed == 0) continue;
    marks_[position] = {.hash = marks_[position].hash, .saved = 1, .owed = 1};
    positions.push_back(position);
  }
  unchanged_ = marks_.size();
  return positions;
}

std::size_t key_index::slot_of(std::uint32_t position) const {
  std::size_t at = marks_[position].hash & mask_;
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
