#include "actors/protocol/checkpoint_loader.hpp"

#include <algorithm>
#include <utility>

namespace meander {

bool checkpoint_loader::follow(const job_record& plan) {
  const group_range own = plan.task(self_.task).share.groups();
  needed_.clear();
  if (const saved_component* saved = plan.saved_for(plan.components[self_.task.component])) {
    for (const checkpoint_ref& part : saved->parts) {
      if (part.groups.first < own.end && own.first < part.groups.end) needed_.push_back(part);
    }
  }
  for (const checkpoint_ref& part : needed_) {
    if (!loaded_.contains(part.manifest))
      out_.send({self_.node, role::checkpoint_keeper}, msg::load_checkpoint{part, own});
  }
  return needed_.empty();
}

result<bool> checkpoint_loader::receive(msg::checkpoint_loaded part) {
  const piece_id manifest = part.part.manifest;
  if (std::ranges::count(needed_, manifest, &checkpoint_ref::manifest) == 0) return false;
  if (part.failed) return *part.failed;
  loaded_.emplace(manifest, std::move(part));
  return loaded_.size() == needed_.size();
}

std::vector<msg::checkpoint_loaded> checkpoint_loader::take() {
  std::vector<msg::checkpoint_loaded> parts;
  for (auto& [manifest, part] : std::exchange(loaded_, {})) parts.push_back(std::move(part));
  return parts;
}

}  // namespace meander
