#include "actors/control/placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>
#include <vector>

namespace meander {
namespace {

failure wait_because(std::string cause) {
  return {failure::kind::unavailable, std::move(cause)};
}

/// Only a guess, since the node resolves symbolic links. The node itself enforces its folders.
bool seems_to_allow_files(const component_plan& component, const node_view& node) {
  if (node.report == nullptr || !node.report->file_roots) return true;
  const auto allowed = [&](const std::string& path) {
    const auto& roots = *node.report->file_roots;
    return std::any_of(roots.begin(), roots.end(),
                       [&](const std::string& root) { return path.starts_with(root); });
  };
  return std::all_of(component.reads.begin(), component.reads.end(), allowed) &&
         std::all_of(component.writes.begin(), component.writes.end(), allowed);
}

bool holds_state(const job_record& job, const component_plan& component, node_id node) {
  const saved_component* saved = job.saved_for(component);
  return saved != nullptr &&
         std::any_of(saved->parts.begin(), saved->parts.end(),
                     [&](const checkpoint_ref& part) { return part.holders.contains(node); });
}

/// The fit node of the least cost. `cost` gives nothing for a node that will not do.
result<node_id> cheapest_node(const job_record& job, const component_plan& component,
                              const cluster_state& cluster, const auto& cost) {
  const node_view* best = nullptr;
  std::string problem = "every node is down or draining, cannot use its disk, or has it already";
  for (const auto& [candidate, node] : cluster.nodes) {
    if (!cluster.is_up(candidate) || !cost(node)) continue;
    if (const std::string why = unfitness(job, component, node.info); !why.empty()) {
      problem = fmt::format("node '{}' {}", node.info.name, why);
    } else if (best == nullptr || cost(node) < cost(*best)) {
      best = &node;
    }
  }
  if (best == nullptr) return wait_because(fmt::format("no node can take '{}': {}", component.name, problem));
  return best->info.id;
}

auto balance(const job_record& job, const component_plan& component, const node_view& node,
             std::ptrdiff_t siblings) {
  return std::tuple(siblings, node.load, !holds_state(job, component, node.info.id),
                    std::string_view(node.info.name));
}

/// The node on which the component would be part of its input's stage, or 0.
node_id node_of_stage(const job_record& job, const component_plan& component) {
  if (!job.fused.contains(component.name) || component.tasks.size() != 1) return 0;
  for (const std::string& name : component.inputs) {
    // A later one is feedback.
    if (const auto input = job.number_of(name); input && input < job.number_of(component.name))
      return job.components[*input].tasks.front().node;
  }
  return 0;
}

/// The node of a redundant copy may also keep an origin's log, and its loss must not stall that either.
bool wants_spare_replica(const job_record& job) {
  return job.replicas > 1 &&
         std::ranges::any_of(job.components, [](const component_plan& each) { return each.copies > 1; });
}

/// The nodes that hold the state of a task that has yet to start, those with the most of it first. Left out
/// are any that keep their share of its new siblings' state already, or a split would not spread the copies.
std::vector<node_id> reusable_holders(const job_record& job, const component_plan& component,
                                      const task_plan& task) {
  const saved_component* saved = job.saved_for(component);
  if (saved == nullptr) return {};
  const group_range own = task.share.groups();
  std::map<node_id, int> groups_held;
  for (const checkpoint_ref& part : saved->parts) {
    const int common = std::min(own.end, part.groups.end) - std::max(own.first, part.groups.first);
    if (common <= 0) continue;
    for (const node_id holder : part.holders) groups_held[holder] += common;
  }
  std::vector<node_id> holders;
  for (const auto& [holder, groups] : groups_held) {
    const auto is_kept_there = [&, holder = holder](const task_plan& other) {
      return other.standby == task.standby && other.node != holder && other.replica_nodes.contains(holder);
    };
    if (std::ranges::count_if(component.tasks, is_kept_there) + 1 < job.replicas) holders.push_back(holder);
  }
  std::ranges::stable_sort(holders, std::greater(), [&](node_id holder) { return groups_held[holder]; });
  return holders;
}

}  // namespace

bool is_in_place(const task_plan& task, const cluster_state& cluster) {
  return !cluster.is_down(task.node) && cluster.nodes.at(task.node).info.boot == task.boot;
}

bool is_on_trial(const job_record& job, const component_plan& component, const task_plan& task) {
  return task.standby ||
         (job.adapting && !job.adapting->committed() && component.branch == job.adapting->aid);
}

std::string unfitness(const job_record& job, const component_plan& component, const node_info& node) {
  for (const auto& [plugin, build] : job.plugins) {
    const auto found = node.plugins.find(plugin);
    if (found == node.plugins.end()) return fmt::format("lacks the plug-in '{}'", plugin);
    if (found->second != build) return fmt::format("has another build of the plug-in '{}'", plugin);
  }
  for (const auto& [label, wanted] : component.required_labels) {
    const auto found = node.labels.find(label);
    if (found == node.labels.end() || (!wanted.empty() && found->second != wanted)) {
      return fmt::format("lacks the label {}{}{}", label, wanted.empty() ? "" : "=", wanted);
    }
  }
  return {};
}

std::optional<result<node_id>> try_home(const job_record& job, const component_plan& component,
                                        const std::string& name, const cluster_state& cluster) {
  const auto home = std::find_if(cluster.nodes.begin(), cluster.nodes.end(),
                                 [&](const auto& node) { return node.second.info.name == name; });
  const auto needs_home = [&](std::string_view problem) {
    return wait_because(fmt::format("'{}' needs node '{}', which {}", component.name, name, problem));
  };
  if (home == cluster.nodes.end()) return needs_home("is not in the cluster");
  if (cluster.is_up(home->first)) {
    const std::string problem = unfitness(job, component, home->second.info);
    return problem.empty() ? result<node_id>(home->first) : needs_home(problem);
  }
  if (component.pinned || !cluster.is_down(home->first)) return needs_home("is down");
  return std::nullopt;
}

result<node_id> choose_worker_node(const job_record& job, const component_plan& component,
                                   const cluster_state& cluster, const std::vector<node_id>& siblings) {
  return cheapest_node(job, component, cluster, [&](const node_view& node) {
    return std::optional(std::tuple(
        !seems_to_allow_files(component, node), node.draining, std::ranges::count(siblings, node.info.id),
        node.info.id != component.tasks.front().node, node.load, std::string_view(node.info.name)));
  });
}

result<node_id> choose_node(const job_record& job, const task_id& id, const cluster_state& cluster) {
  const component_plan& component = job.components[id.component];
  const task_plan& task = job.task(id);

  if (!component.homes.empty() && (component.pinned || task.attempt == 0)) {
    const std::string& name =
        component.homes[std::min<std::size_t>(task.share.part, component.homes.size() - 1)];
    if (auto home = try_home(job, component, name, cluster)) return *home;
  }

  const node_id beside_input = node_of_stage(job, component);
  return cheapest_node(job, component, cluster, [&](const node_view& node) {
    const auto is_here = [&](const task_plan& other) { return other.node == node.info.id; };
    const auto is_copy_here = [&](const task_plan& other) {
      return &other != &task && other.share == task.share && is_here(other);
    };
    return std::optional(std::tuple(
        !seems_to_allow_files(component, node), std::ranges::any_of(component.tasks, is_copy_here),
        cluster.is_sick(node.info.id), node.draining, node.info.id != task.node, node.info.id != beside_input,
        balance(job, component, node, std::ranges::count_if(component.tasks, is_here))));
  });
}

result<node_id> choose_free_node(const job_record& job, const component_plan& component,
                                 const cluster_state& cluster, const std::vector<node_id>& siblings,
                                 const node_set& avoided) {
  return cheapest_node(job, component, cluster, [&](const node_view& node) {
    const auto cost = std::tuple(!seems_to_allow_files(component, node),
                                 balance(job, component, node, std::ranges::count(siblings, node.info.id)));
    const bool is_free = !node.draining && !cluster.is_sick(node.info.id) && !avoided.contains(node.info.id);
    return is_free ? std::optional(cost) : std::nullopt;
  });
}

node_set choose_replica_nodes(node_id own, const std::vector<node_id>& preferred, std::size_t replicas,
                              const cluster_state& cluster, node_id shunned) {
  node_set replica_nodes;
  if (own != 0) replica_nodes.insert(own);
  const auto reluctance = [&](node_id node) {
    return cluster.is_sick(node) ? 3 : cluster.is_draining(node) ? 2 : node == shunned ? 1 : 0;
  };
  for (const int level : {0, 1, 2, 3}) {
    const auto consider = [&](node_id node) {
      if (replica_nodes.size() < replicas && reluctance(node) == level) replica_nodes.insert(node);
    };
    for (const node_id node : preferred) {
      if (!cluster.is_down(node)) consider(node);
    }
    // Going round the ring from `own` spreads the copies evenly.
    auto next = cluster.nodes.upper_bound(own);
    for (std::size_t tried = 0; tried < cluster.nodes.size(); ++tried, ++next) {
      if (next == cluster.nodes.end()) next = cluster.nodes.begin();
      if (cluster.is_up(next->first)) consider(next->first);
    }
  }
  return replica_nodes;
}

node_set replica_nodes_for(const job_record& job, const component_plan& component, const task_plan& task,
                           node_id node, const cluster_state& cluster) {
  node_set copies;
  for (const task_plan& other : component.tasks) {
    const bool is_copy =
        other.share == task.share && other.serial != task.serial && !other.standby && !task.standby;
    if (is_copy && is_in_place(other, cluster)) copies.insert(other.node);
  }
  const node_set& present = copies.empty() ? task.replica_nodes : copies;
  const std::vector<node_id> preferred =
      present.empty() ? reusable_holders(job, component, task) : std::vector(present.begin(), present.end());
  // An origin that loses a replica waits for the controller to name another, so the two should not be one
  // node.
  const auto choose = [&](std::size_t count) {
    return choose_replica_nodes(node, preferred, count, cluster, component.origin ? cluster.controller : 0);
  };
  if (component.origin && wants_spare_replica(job)) {
    node_set with_spare = choose(job.replicas + 1U);
    const auto is_leaving = [&](node_id replica) {
      return replica != node && (cluster.is_draining(replica) || cluster.is_sick(replica));
    };
    if (with_spare.size() > job.replicas && std::ranges::none_of(with_spare, is_leaving)) return with_spare;
  }
  node_set replica_nodes = choose(job.replicas);
  if (replica_nodes.size() < job.replicas) return {};
  replica_nodes.merge(copies);
  return replica_nodes;
}

bool start_task(job_record& job, const component_plan& component, task_plan& task, node_id node,
                cluster_state& cluster) {
  node_set replica_nodes = replica_nodes_for(job, component, task, node, cluster);
  if (replica_nodes.empty()) return false;
  task.replica_nodes = std::move(replica_nodes);
  if (component.origin) task.log.epoch = ++job.last_epoch;
  if (node != task.node) ++cluster.nodes.at(node).load;
  task.node = node;
  task.boot = cluster.nodes.at(node).info.boot;
  ++task.attempt;
  return true;
}

std::optional<std::string> conflicting_plugin(const job_record& job, const node_info& node) {
  for (const auto& [plugin, build] : job.plugins) {
    const auto found = node.plugins.find(plugin);
    if (found != node.plugins.end() && found->second != build) return plugin;
  }
  return std::nullopt;
}

}  // namespace meander
