#include "actors/control/controller/repairs.hpp"

#include <algorithm>

#include "actors/control/placement.hpp"

namespace meander {
namespace {

/// The nodes that should hold a part of the stable checkpoint. Empty while none of its holders is up.
node_set wanted_holders(const job_record& job, const checkpoint_ref& part, const cluster_state& cluster) {
  const bool has_source =
      std::ranges::any_of(part.holders, [&](node_id node) { return cluster.is_up(node); });
  if (!has_source) return {};
  return choose_replica_nodes(0, {part.holders.begin(), part.holders.end()}, job.replicas, cluster);
}

}  // namespace

std::vector<std::pair<node_id, msg::hold>> plan_repairs(const job_record& job, const cluster_state& cluster) {
  std::vector<std::pair<node_id, msg::hold>> repairs;
  for (const auto& [name, saved] : job.saved) {
    for (const checkpoint_ref& part : saved.parts) {
      for (const node_id node : wanted_holders(job, part, cluster)) {
        if (part.holders.contains(node)) continue;
        repairs.emplace_back(node, msg::hold{part.manifest, {part.holders.begin(), part.holders.end()}});
      }
    }
  }
  return repairs;
}

bool note_repair(job_record& job, const segment_id& manifest, node_id holder, const cluster_state& cluster) {
  const auto saved = job.saved.find(manifest.component);
  if (saved == job.saved.end()) return false;
  for (checkpoint_ref& part : saved->second.parts) {
    if (part.manifest != manifest || !part.holders.insert(holder).second) continue;
    const node_set wanted = wanted_holders(job, part, cluster);
    if (wanted.size() >= job.replicas && covers(part.holders, wanted)) part.holders = wanted;
    return true;
  }
  return false;
}

bool depends_on(const job_record& job, node_id node) {
  const node_set alone{node};
  bool depends = false;
  for (const auto& [name, saved] : job.saved) {
    for (const checkpoint_ref& part : saved.parts) depends = depends || part.holders == alone;
  }
  for_each_task(job, [&](const task_id&, const component_plan&, const task_plan& task) {
    depends = depends || task.log.holders == alone;
  });
  return depends && job.keeps_state();
}

}  // namespace meander
