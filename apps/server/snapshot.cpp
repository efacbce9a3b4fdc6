#include "apps/server/snapshot.hpp"

#include <algorithm>
#include <limits>

namespace meander {
namespace {

constexpr std::int64_t snapshot_span_ms = 3000;

template <class Facts>
const Facts* facts_named(const std::vector<Facts>& all, const std::string& name) {
  const auto found = std::ranges::find(all, name, &Facts::name);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace

const node_facts* cluster_snapshot::node(const std::string& name) const {
  const node_facts* found = facts_named(facts->nodes, name);
  return found != nullptr && found->up && !found->history.readings.empty() ? found : nullptr;
}

const job_facts* cluster_snapshot::job(const std::string& name) const {
  return facts_named(facts->jobs, name);
}

const component_facts* cluster_snapshot::component(const std::string& job_name,
                                                   const std::string& name) const {
  const job_facts* owner = job(job_name);
  return owner != nullptr ? facts_named(owner->components, name) : nullptr;
}

result<cluster_snapshot> take_snapshot(cluster_client& cluster) {
  auto status = cluster.status();
  if (!status) return status.error();
  // Readings are dated by the controller's clock, which a view without any of them tells.
  const auto clock = cluster.view(std::numeric_limits<std::int64_t>::max());
  if (!clock) return clock.error();
  const auto facts = cluster.view(std::max<std::int64_t>((*clock)->now - snapshot_span_ms, 0));
  if (!facts) return facts.error();
  return cluster_snapshot{std::move(*status), *facts};
}

}  // namespace meander
