#include "apps/cli/console/shutdown_drain.hpp"

#include <algorithm>
#include <thread>

#include "apps/forms/status_lookup.hpp"
#include "apps/forms/terminal.hpp"
#include "storage/base/log.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

/// Outlasts an election. Longer would hold up the last nodes of a cluster that is being shut down.
constexpr duration patience_without_controller = 5s;

bool could_hand_over(const cluster_status& cluster, const std::string& node) {
  const auto is_heir = [&](const node_status& other) {
    return other.name != node && other.up && !other.draining;
  };
  return cluster.store_trouble.empty() && std::ranges::any_of(cluster.nodes, is_heir) &&
         !cluster.jobs.empty();
}

/// Fails with what is left, or why that is not known.
result<> await_handover(cluster_client& cluster, const std::string& name, instant deadline) {
  for (instant heard = system_clock().now();; std::this_thread::sleep_for(20ms)) {
    const auto seen = cluster.status();
    const instant now = system_clock().now();
    if (!seen) {
      if (now > std::min(deadline, heard + patience_without_controller)) return seen.error();
      continue;
    }
    heard = now;
    const node_status* node = find_member(*seen, name);
    if (node == nullptr || !node->draining) return failure{failure::kind::conflict, "the node was undrained"};
    if (node->remaining.empty() && node->stuck.empty()) return {};
    if (node->remaining.empty()) return failure{failure::kind::conflict, joined(node->stuck, "; ")};
    if (now > deadline) {
      return failure{failure::kind::conflict,
                     "--drain-timeout has passed, with this left: " + joined(node->remaining, "; ")};
    }
  }
}

result<> hand_over(cluster_client& cluster, const std::string& name, instant deadline) {
  const auto seen = cluster.status();
  if (!seen) return seen.error();
  if (!could_hand_over(*seen, name)) return {};
  log(log_level::info, "draining; a second signal ends the node at once");
  // An operator's drain is meant to outlast the restart.
  const node_status* node = find_member(*seen, name);
  if (node == nullptr || !node->draining) {
    if (auto ordered = cluster.drain(name, drain_order::drain_until_restart); !ordered) return ordered;
  }
  return await_handover(cluster, name, deadline);
}

}  // namespace

void drain_before_ending(cluster_client& cluster, const std::string& node, duration timeout) {
  if (timeout <= duration::zero()) return;
  const result<> drained = hand_over(cluster, node, system_clock().now() + timeout);
  if (!drained) log(log_level::warning, "ending without a full drain: " + drained.error().message);
}

}  // namespace meander
