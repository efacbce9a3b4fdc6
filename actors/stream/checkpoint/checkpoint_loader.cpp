#include "actors/stream/checkpoint/checkpoint_loader.hpp"

#include <algorithm>
#include <utility>

namespace meander {

void checkpoint_loader::follow(const job_record& plan) {
  const saved_component* saved = plan.saved_for(plan.components[self_.task.component]);
  if (saved == nullptr) return;
  const share place = plan.task(self_.task).share;
  const group_range own = place.groups();
  for (std::size_t index = 0; index < saved->parts.size(); ++index) {
    const checkpoint_ref& part = saved->parts[index];
    const part_notes notes{.overlaps = part.groups.first < own.end && own.first < part.groups.end,
                           .gives_counts = index % place.parts == place.part};
    if (!notes.overlaps && !notes.gives_counts) continue;
    loading& entry = parts_.try_emplace(part.manifest, loading{{part, own}, notes}).first->second;
    entry.request.part = part;
    ask(entry);
  }
}

result<bool> checkpoint_loader::receive(const msg::checkpoint_loaded& slice) {
  const auto found = parts_.find(slice.part.manifest);
  if (found == parts_.end() || found->second.is_done()) return false;
  if (slice.failed) return *slice.failed;
  loading& entry = found->second;
  if (slice.groups.first != entry.request.groups.first) return false;
  entry.request.groups.first = slice.groups.end;
  entry.notes.progress = slice.content.progress;
  // The replica reads the next slice while the task restores this one.
  ask(entry);
  return true;
}

bool checkpoint_loader::is_done() const {
  return std::ranges::all_of(parts_, [](const auto& each) { return each.second.is_done(); });
}

std::vector<checkpoint_loader::part_notes> checkpoint_loader::take_notes() {
  std::vector<part_notes> notes;
  for (auto& [manifest, entry] : std::exchange(parts_, {})) notes.push_back(std::move(entry.notes));
  return notes;
}

void checkpoint_loader::ask(const loading& part) {
  if (!part.is_done()) out_.send<role::checkpoint_replica>(self_.node, part.request);
}

}  // namespace meander
